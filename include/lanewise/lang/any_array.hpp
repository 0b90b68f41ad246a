// `AnyArray`: an array inside a kernel, whose type and rank are chosen while the program runs.
#pragma once

#include <string>
#include <vector>

#include "lanewise/lang/value.hpp"

LANEWISE_EXPORT_BEGIN
namespace lanewise {
namespace detail {

/// The indices of one access, which know where they were written.
struct Indices {
  template <AnyOperand T>
  Indices(const T& index, Location place = Location::here()) : all{index}, where(place) {}
  Indices(TypedOperands list, Location place = Location::here()) : all(list), where(place) {}
  Indices(const std::vector<Value>& list, Location place = Location::here())
      : all(list.begin(), list.end()), where(place) {}

  std::vector<TypedOperand> all;
  Location where;
};

}  // namespace detail

template <class Element>
class TileOf;

/// A parameter, or shared or local memory. Its elements are `Value`s. A copy names the same array.
class AnyArray {
 public:
  /// No array, as an optional argument that was not given.
  AnyArray() = default;
  /// An `In`, `Out`, `InOut`, `Shared` or `Local`.
  template <class Typed>
    requires(!std::is_same_v<Typed, AnyArray> &&
             std::is_same_v<decltype(std::declval<Typed>().handle()), detail::ArrayHandle>)
  AnyArray(const Typed& array) : handle_(array.handle()) {}
  AnyArray(const AnyArray&) = default;
  // It would rebind on the host, whatever branch the kernel took.
  AnyArray& operator=(const AnyArray&) = delete;
  ~AnyArray() = default;

  /// Whether there is an array.
  explicit operator bool() const { return handle_.recording != 0; }
  /// The number of axes, and the type of the elements.
  int rank() const;
  DType dtype() const;

  /// One element, checked against the shape: `x[i]`, `m[{i, j}]`, or `x[position]` with a vector of
  /// one `Value` for each axis. Assigning to it stores, unless the array is read-only.
  Value&& operator[](const detail::Indices& indices) const;
  /// The same, as `m(i, j)`.
  template <detail::AnyOperand... Rest>
  Value&& operator()(detail::Indices indices, const Rest&... rest) const {
    (indices.all.emplace_back(rest), ...);
    return (*this)[indices];
  }

  /// As those of a typed array.
  TileOf<Value> tile(const detail::Indices& position, const Shape& shape) const;
  TileOf<Value> tile(const detail::Indices& position, const Shape& shape,
                     const detail::TypedOperand& fill) const;
  void store(const detail::Indices& position, const TileOf<Value>& tile) const;
  void atomic_add(const detail::Indices& position, const TileOf<Value>& tile) const;

  /// The size of an axis; a negative one counts from the end. It is an int32, or in a generic
  /// launch has the index type.
  Value shape(int axis = 0) const;
  Value shape64(int axis = 0) const;

  /// An array of vectors, matrices or structs is used one scalar field at a time. These count the
  /// fields, and give the array of one of them.
  int field_count() const;
  AnyArray field(int position) const;

  /// Changes what faults and errors call the array.
  void rename(const std::string& name) const;
  /// Says that the launch uses each element about once. On `cuda` the caches then drop them first,
  /// and so keep more of the other arrays. It changes no result.
  void mark_streamed() const;

  // Internal.
  AnyArray(detail::ArrayHandle array, DType index_type) : handle_(array), index_type_(index_type) {}
  detail::ArrayHandle handle() const { return handle_; }
  int field_or_none() const { return field_; }

 private:
  int chosen_field() const;

  detail::ArrayHandle handle_;
  DType index_type_ = int32;
  int field_ = -1;
};

/// As `Shared` and `Local`. They start as zeros, unless they are given `uninitialized`.
AnyArray shared_array(DType type, const Shape& shape,
                      detail::Location where = detail::Location::here());
AnyArray shared_array(DType type, const Shape& shape, detail::Uninitialized tag,
                      detail::Location where = detail::Location::here());
AnyArray local_array(DType type, const Shape& shape,
                     detail::Location where = detail::Location::here());
AnyArray local_array(DType type, const Shape& shape, detail::Uninitialized tag,
                     detail::Location where = detail::Location::here());

}  // namespace lanewise
LANEWISE_EXPORT_END
