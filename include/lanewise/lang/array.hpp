// Arrays inside a kernel: parameters, and shared and local memory.
#pragma once

#include <utility>

#include "lanewise/lang/any_array.hpp"
#include "lanewise/lang/record.hpp"
#include "lanewise/lang/sample.hpp"

LANEWISE_EXPORT_BEGIN
namespace lanewise {
namespace detail {

template <int>
using IndexFor = Index;

/// What `m[i]` gives for more than one axis. It passes for a row and for an element, so that the
/// compiler reports nothing after the reason.
template <class T>
struct Refused : Var<T> {
  Refused() = default;
  Refused operator[](const Index& /*index*/) const { return {}; }
  template <class Source>
  void operator=(const Source& /*source*/) const {}
};
template <class T>
struct ScalarTraits<Refused<T>> : ScalarTraits<Var<T>> {};

template <class T>
void refuse_pointer() {
  static_assert(never<T>,
                "lanewise: an array is not a pointer. Fix: add the offset to the index, as in "
                "x[offset + i], and write x[0] for *x.");
}

template <class T, bool Writable, class Axes>
class ArrayOver;

template <class T, bool Writable, int... Axis>
class ArrayOver<T, Writable, std::integer_sequence<int, Axis...>> {
  static constexpr int rank = sizeof...(Axis);
  static_assert(rank <= max_rank, "lanewise: an array has at most 8 axes. Fix: merge some.");
  static_assert(sizeof(Var<T>) > 0);  // This refuses a wrong `T` at the line that names it.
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
  template <class... Indices>
    requires(sizeof...(Indices) != rank)
  Element operator()(const Indices&... /*indices*/) const {
    static_assert(never<Indices...>,
                  "lanewise: an array takes one index for each axis. Fix: state its rank, as in "
                  "lw::In<float, 2> m, and write m(i, j).");
    return element_from<Var<T>>(nullptr);
  }
  Element operator[](Index index) const
    requires(rank == 1)
  {
    return (*this)(index);
  }
  Refused<T> operator[](Index /*index*/) const
    requires(rank != 1)
  {
    static_assert(never<T>, "lanewise: [] takes an array of rank 1. Fix: write m(i, j).");
    return {};
  }

  template <class Offset>
    requires AnyScalar<Offset>
  ArrayOver operator+(const Offset& /*offset*/) const {
    refuse_pointer<T>();
    return *this;
  }
  template <int Never = 0>
  Element operator*() const {
    refuse_pointer<T>();
    return element_from<Var<T>>(nullptr);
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

  /// The tile of this shape, on the last axes. `position` has an index for each axis, and on those
  /// it counts tiles. What lies beyond the array is 0, or `fill`.
  template <class... Fill>
  auto tile(const Indices& position, const Shape& shape, const Fill&... fill) const {
    return TileOf<Var<T>>(any().tile(position, shape, fill...));
  }
  /// These leave out what lies beyond the array.
  template <class Part>
  void store(const Indices& position, const TileOf<Part>& tile) const {
    static_assert(
        Writable || never<Part>,
        "lanewise: an In array is read-only. Fix: make the parameter lw::InOut or lw::Out.");
    any().store(position, tile);
  }
  template <class Part>
  void atomic_add(const Indices& position, const TileOf<Part>& tile) const {
    static_assert(
        Writable || never<Part>,
        "lanewise: an In array is read-only. Fix: make the parameter lw::InOut or lw::Out.");
    any().atomic_add(position, tile);
  }

  /// The size of an axis; a negative one counts from the end. Sizes past 2^31 - 1 need `shape64`.
  I32 shape(int axis = 0) const { return I32(array_shape(handle_, axis, int32)); }
  I64 shape64(int axis = 0) const { return I64(array_shape(handle_, axis, int64)); }

  // Internal.
  ArrayHandle handle() const { return handle_; }

 private:
  AnyArray any() const { return {handle_, int32}; }

  ArrayHandle handle_;
};

template <class T, int Rank, bool Writable>
using Array = ArrayOver<T, Writable, std::make_integer_sequence<int, Rank>>;

/// An image's element: its `Component`, and the same shape of `Real`s, which `make` builds.
template <class T>
struct Pixel {
  using Component = T;
  template <class Real>
  static Real make(const Handle* fields) {
    return Real(*fields);
  }
};
template <class T, int N>
struct Pixel<Vec<T, N>> {
  using Component = T;
  template <class Real>
  static Vec<Real, N> make(const Handle* fields) {
    return make_vec<N>([&](int k) { return Real(fields[k]); });
  }
};
template <class T, int R, int C>
struct Pixel<Mat<T, R, C>> {
  using Component = T;
  template <class Real>
  static Mat<Real, R, C> make(const Handle* fields) {
    return make_mat<R, C>([&](int r, int c) { return Real(fields[r * C + c]); });
  }
};

/// The type of the components of a `T`, or float32 if that is no number type.
template <class T, class Component = typename Pixel<T>::Component>
inline constexpr DType pixel_type =
    dtype_of<std::conditional_t<Scalar<Component>, Component, float>>;
/// Of a position in an image of `T`.
template <class T>
using Coordinate = VarOf<coordinate_type(pixel_type<T>, float32)>;

/// An array that the kernel declares. It cannot be copied, because a copy would be an alias.
template <class T, int Rank, Role Where>
struct DeclaredArray : Array<T, Rank, true> {
  explicit DeclaredArray(const Shape& shape, Location where = Location::here())
      : Array<T, Rank, true>(declare_array(Where, element_of<T>(), Rank, shape, true, where)) {}
  DeclaredArray(const Shape& shape, Uninitialized /*tag*/, Location where = Location::here())
      : Array<T, Rank, true>(declare_array(Where, element_of<T>(), Rank, shape, false, where)) {}
  template <class... Sizes>
    requires(sizeof...(Sizes) == 0 || (KernelScalars<Sizes> || ...))
  DeclaredArray(const Sizes&... /*sizes*/) : Array<T, Rank, true>(ArrayHandle()) {
    static_assert(never<Sizes...>,
                  "lanewise: a Shared or Local array takes its shape from the host. Fix: write "
                  "lw::Shared<float> tile(256), with a size that is no kernel value.");
  }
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
template <class T, bool Writable, class Axes>
auto sample(const detail::ArrayOver<T, Writable, Axes>& image,
            const Vec<detail::Coordinate<T>, 2>& position, const Boundaries& boundaries,
            detail::Location where = detail::Location::here()) {
  static_assert(Axes::size() == 2 && detail::Scalar<typename detail::Pixel<T>::Component>,
                "lanewise: sample takes an array of rank 2, of numbers, vectors or matrices. Fix: "
                "declare it as lw::In<float, 2>, or interpolate by hand with at.");
  constexpr DType type =
      detail::sampled_type(detail::pixel_type<T>, detail::typing_of<detail::Coordinate<T>>.type);
  detail::Handle fields[sizeof(T)];
  detail::sample_image(image.handle(), {}, position[0].handle(), position[1].handle(), boundaries,
                       where, fields);
  return detail::Pixel<T>::template make<detail::VarOf<type>>(fields);
}

}  // namespace lanewise
LANEWISE_EXPORT_END
