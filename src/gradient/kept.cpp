// Old values, and arrays of structs as tensors.
#include "core/report.hpp"
#include "gradient/marks.hpp"
#include "gradient/operation.hpp"
#include "lanewise/gradient/core.hpp"
#include "lanewise/tensor/elementwise.hpp"
#include "lanewise/tensor/manipulation.hpp"
#include "tensor/graph/storage.hpp"

namespace lanewise::detail::gradient {
namespace {

/// The elements that `copy`, a whole spare, is still waiting to be made from.
std::optional<Tensor> original_of(const Tensor& copy) {
  Storage& own = *copy.storage();
  auto storage = std::make_shared<Storage>(own.graph, own.type);
  const auto lock = own.graph.lock();
  if (own.node->is_stored() || !own.node->is_spare) return std::nullopt;
  const tensor::Edge& edge = own.node->operands[0];
  storage->node = edge.source;
  ++edge.source->handles;
  return Tensor(std::move(storage), edge.view, false);
}

}  // namespace

// The graph makes a deferred copy before anything writes its original.
Kept::Kept(const Tensor& x) : shape_(x.shape()) {
  Layout distinct = x.layout();
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (distinct.strides[axis] == 0 && distinct.shape[axis] > 1) distinct.shape[axis] = 1;
  }
  copy_ = astype(Tensor(x.storage(), distinct, false), x.dtype());
  const auto lock = copy_.storage()->graph.lock();
  copy_.storage()->node->is_spare = true;
}

Tensor Kept::get() const {
  // The copy's own marks say what it was derived from. The original's may have changed.
  std::optional<Tensor> original = is_followed(copy_) ? std::nullopt : original_of(copy_);
  if (original && is_followed(*original)) original.reset();
  const Tensor view = broadcast_to(original ? *original : copy_, shape_);
  return {view.storage(), view.layout(), false};
}

bool Kept::stands_for(const Tensor& x) const {
  const std::optional<Tensor> original = original_of(copy_);
  return original && identity_of(*original) == identity_of(x);
}

Tensor as_scalars(const ArrayRef& array, DType type) {
  ArrayRef scalars = array;
  scalars.element = &scalar_element(type);
  if (!array.element->is_scalar()) {
    const int count = array.element->size / size_of(type);
    Layout& layout = scalars.layout;
    for (int axis = 0; axis < layout.shape.rank(); ++axis) layout.strides[axis] *= count;
    layout.offset *= count;
    layout.shape.push_back(count);
    layout.strides.push_back(1);
  }
  return Storage::wrap(scalars);
}

DType float_type_in(const ElementType& element) {
  std::optional<DType> found;
  bool is_mixed = false;
  for (const Field& field : element.fields) {
    if (!is_float(field.type)) continue;
    is_mixed |= found && found != field.type;
    found = field.type;
  }
  if (found && !is_mixed) return *found;
  throw NotDifferentiable(
      fmt::format("{} holds {}.", element.name, found ? "floats of several types" : "no floats"),
      "give a struct that has a derivative floats of one type.");
}

Tensor scalars_in(const ArrayRef& buffer) {
  const ElementType& element = *buffer.element;
  return as_scalars(buffer, element.is_scalar() ? element.fields[0].type : float_type_in(element));
}

ArrayRef buffer_of(const Tensor& scalars, const ElementType& element) {
  return from_scalars(contiguous(scalars), element);
}

ArrayRef from_scalars(const Tensor& scalars, const ElementType& element) {
  ArrayRef array = scalars.evaluated();
  array.element = &element;
  if (element.is_scalar()) return array;
  const int count = element.size / size_of(scalars.dtype());
  array.layout = {{}, {}, array.layout.offset / count};
  for (int axis = 0; axis < scalars.rank() - 1; ++axis) {
    array.layout.shape.push_back(scalars.shape()[axis]);
    array.layout.strides.push_back(scalars.strides()[axis] / count);
  }
  return array;
}

}  // namespace lanewise::detail::gradient
