// Arrays inside a kernel: parameters, and shared and local memory.
#pragma once

#include <utility>

#include "lanewise/lang/boundary.hpp"
#include "lanewise/lang/record.hpp"

namespace lanewise {
namespace detail {

template <int>
using IndexFor = Index;

template <class T, bool Writable, class Axes>
class ArrayOver;

template <class T, bool Writable, int... Axis>
class ArrayOver<T, Writable, std::integer_sequence<int, Axis...>> {
  static constexpr int rank = sizeof...(Axis);
  static_assert(rank <= max_rank, "lanewise: an array has at most 8 axes. Fix: merge some.");
  // The elements of a read-only array are const, so that assigning to one does not compile.
  using Element = std::conditional_t<Writable, Var<T>&&, const Var<T>&&>;

 public:
  explicit ArrayOver(ArrayHandle array) : handle_(array) {}
  ArrayOver(const ArrayOver&) = default;
  // It would rebind on the host, whatever branch the kernel took.
  ArrayOver& operator=(const ArrayOver&) = delete;
  ~ArrayOver() = default;

  /// One element, checked against the shape.
  Element operator()(IndexFor<Axis>... indices) const {
    const Operand positions[] = {indices.position..., {}};
    Location where;
    ((where = indices.where), ...);
    Handle fields[sizeof(T)];
    load(handle_, positions, where, fields);
    return element_from<Var<T>>(fields);
  }
  Element operator[](Index index) const {
    static_assert(rank == 1, "lanewise: [] takes an array of rank 1. Fix: write m(i, j).");
    return (*this)(index);
  }

  /// The value at any position, with the array extended by `boundaries`.
  template <int Count>
  const Var<T> at(const Index (&indices)[Count], const Boundaries& boundaries) const {
    static_assert(Count == rank,
                  "lanewise: at takes one index for each axis. Fix: write at({i, j}, boundary).");
    const Operand positions[] = {indices[Axis].position...};
    Handle fields[sizeof(T)];
    load_extended(handle_, positions, boundaries, indices[0].where, fields);
    return from_fields<T>(fields);
  }
  const Var<T> at(Index index, const Boundaries& boundaries) const {
    return at<1>({index}, boundaries);
  }

  /// The size of an axis; a negative one counts from the end. Sizes past 2^31 - 1 need `shape64`.
  I32 shape(int axis = 0) const { return I32(array_shape(handle_, axis, int32)); }
  I64 shape64(int axis = 0) const { return I64(array_shape(handle_, axis, int64)); }

  // Internal.
  ArrayHandle handle() const { return handle_; }

 private:
  ArrayHandle handle_;
};

template <class T, int Rank, bool Writable>
using Array = ArrayOver<T, Writable, std::make_integer_sequence<int, Rank>>;

template <class T>
inline constexpr bool holds_float64 = std::is_same_v<T, double>;
template <int N>
inline constexpr bool holds_float64<Vec<double, N>> = true;
template <int R, int C>
inline constexpr bool holds_float64<Mat<double, R, C>> = true;
/// Of a position in an image of `T`.
template <class T>
using Coordinate = std::conditional_t<holds_float64<T>, F64, F32>;

/// An array that the kernel declares. It cannot be copied, because a copy would be an alias.
template <class T, int Rank, Role Where>
struct DeclaredArray : Array<T, Rank, true> {
  explicit DeclaredArray(const Shape& shape, Location where = Location::here())
      : Array<T, Rank, true>(declare_array(Where, element_of<T>(), Rank, shape, true, where)) {}
  DeclaredArray(const Shape& shape, Uninitialized /*tag*/, Location where = Location::here())
      : Array<T, Rank, true>(declare_array(Where, element_of<T>(), Rank, shape, false, where)) {}
  DeclaredArray(const DeclaredArray&) = delete;
};

}  // namespace detail

/// A parameter that the kernel only reads. A helper function that takes one takes any array.
template <class T, int Rank = 1>
struct In : detail::Array<T, Rank, false> {
  explicit In(detail::ArrayHandle array) : detail::Array<T, Rank, false>(array) {}
  In(const detail::Array<T, Rank, true>& other) : detail::Array<T, Rank, false>(other.handle()) {}
};

/// A parameter that keeps its contents, and that the kernel reads and writes.
template <class T, int Rank = 1>
struct InOut : detail::Array<T, Rank, true> {
  explicit InOut(detail::ArrayHandle array) : detail::Array<T, Rank, true>(array) {}
  InOut(const detail::Array<T, Rank, true>& other) : detail::Array<T, Rank, true>(other) {}
};

/// A parameter that starts as zeros. It may not overlap another argument.
template <class T, int Rank = 1>
struct Out : detail::Array<T, Rank, true> {
  explicit Out(detail::ArrayHandle array) : detail::Array<T, Rank, true>(array) {}
};

/// Memory that a group shares: `Shared<float, 2> tile({16, 16})`. It starts as zeros, unless it is
/// given `uninitialized`; that clearing is also a barrier.
template <class T, int Rank = 1>
using Shared = detail::DeclaredArray<T, Rank, detail::Role::shared>;

/// Memory of one lane, for indices known only at run time. It starts as zeros in the same way.
template <class T, int Rank = 1>
using Local = detail::DeclaredArray<T, Rank, detail::Role::local>;

/// Interpolates linearly along both axes of `image`, whose elements lie at whole coordinates.
/// `position` is {y, x}, in float64 if the image is. Integer images give floats.
template <class T, bool Writable>
auto sample(const detail::ArrayOver<T, Writable, std::integer_sequence<int, 0, 1>>& image,
            const Vec<detail::Coordinate<T>, 2>& position, const Boundaries& boundaries,
            detail::Location where = detail::Location::here()) {
  const auto blend = [](const detail::Coordinate<T>& coordinate, const auto& read) {
    // `ceil` keeps a whole coordinate from touching the next element, which may not exist.
    const auto low = floor(coordinate);
    const auto weight = coordinate - low;
    const auto first = read(cast<int>(low));
    const auto second = read(cast<int>(ceil(coordinate)));
    return select(weight == 0, first, first * (1 - weight) + second * weight);
  };
  return blend(position[0], [&](const I32& y) {
    return blend(position[1], [&](const I32& x) {
      return image.at({detail::Index(y, where), detail::Index(x, where)}, boundaries) * 1.0f;
    });
  });
}

}  // namespace lanewise
