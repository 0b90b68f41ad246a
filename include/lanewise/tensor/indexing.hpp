// Choosing elements by tensors of positions, or by masks. A negative position counts from the end.
// One that is out of range is a `KernelFault` at the next wait, which gives it.
#pragma once

#include <variant>

#include "lanewise/tensor/tensor.hpp"

LANEWISE_EXPORT_BEGIN
namespace lanewise {
namespace detail {

/// One entry of an index: a tensor, or anything that `Tensor::operator()` takes.
struct IndexPart {
  IndexPart(Tensor chooser) : value(std::move(chooser)) {}
  template <std::convertible_to<Subscript> T>
  IndexPart(const T& part) : value(Subscript(part)) {}

  std::variant<Tensor, Subscript> value;
};

/// One tensor, or a list of entries in braces.
struct IndexList {
  IndexList(const Tensor& chooser) : parts{chooser} {}
  IndexList(std::initializer_list<IndexPart> entries) : parts(entries) {}
  explicit IndexList(std::vector<IndexPart> entries) : parts(std::move(entries)) {}

  std::vector<IndexPart> parts;
};

}  // namespace detail

/// NumPy's `x[index]`, as a copy: `gather(x, mask)`, or `gather(x, {lw::all, columns})`. With a
/// mask it waits, to learn the size.
Tensor gather(const Tensor& x, const detail::IndexList& index);
/// NumPy's `x[index] = values`. Where a position repeats, its last value stays.
void scatter(const Tensor& x, const detail::IndexList& index, detail::TensorOperand values);
/// NumPy's `add.at`: a position that repeats gets all its values, floats in no fixed order.
void scatter_add(const Tensor& x, const detail::IndexList& index, detail::TensorOperand values);

/// The elements at `indices` on an axis; without one, of the flattened tensor.
Tensor take(const Tensor& x, const Tensor& indices, std::optional<int> axis = {});
/// Picks along an axis. `indices` has the rank of `x`, as the result of `argsort` does, and the
/// other axes broadcast.
Tensor take_along_axis(const Tensor& x, const Tensor& indices, int axis = -1);

/// For each axis, the positions of the elements that are not zero, as int64 in row-major order. It
/// waits, to learn the size.
std::vector<Tensor> nonzero(const Tensor& x);

}  // namespace lanewise
LANEWISE_EXPORT_END
