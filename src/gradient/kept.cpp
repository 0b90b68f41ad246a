// Old values, and arrays of structs as tensors.
#include <algorithm>

#include "core/report.hpp"
#include "derive/subject.hpp"
#include "gradient/marks.hpp"
#include "gradient/operation.hpp"
#include "lanewise/gradient/core.hpp"
#include "lanewise/tensor/elementwise.hpp"
#include "lanewise/tensor/manipulation.hpp"
#include "tensor/graph/storage.hpp"
#include "tensor/run/run.hpp"

namespace lanewise::detail::gradient {
namespace {

/// The elements that `copy`, a whole spare, is still waiting to be made from.
std::optional<Tensor> original_of(const Tensor& copy) {
  Storage& own = *copy.storage();
  auto storage = std::make_shared<Storage>(own.graph, own.type);
  const auto lock = own.graph.lock();
  if (own.node->is_stored() || !own.node->is_spare) return std::nullopt;
  // A graph runs later, when the original may have changed.
  if (own.node->recording != tensor::recording_number(own.device)) return std::nullopt;
  const tensor::Edge& edge = own.node->operands[0];
  storage->node = edge.source;
  ++edge.source->handles;
  return Tensor(std::move(storage), edge.view, false);
}

}  // namespace

Layout without_repeats(Layout view) {
  for (int axis = 0; axis < view.shape.rank(); ++axis) {
    if (view.strides[axis] == 0 && view.shape[axis] > 1) view.shape[axis] = 1;
  }
  return view;
}

// The graph makes a deferred copy before anything writes its original.
Kept::Kept(const Tensor& x) : shape_(x.shape()) {
  copy_ = astype(Tensor(x.storage(), without_repeats(x.layout()), false), x.dtype());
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

DType float_type_in(const ElementType& element) {
  if (const std::optional<DType> type = derive::float_type_of(element)) return *type;
  const bool has_floats =
      std::ranges::any_of(element.fields, [](const Field& field) { return is_float(field.type); });
  throw NotDifferentiable(fmt::format("{} holds {}.", element.name,
                                      has_floats ? "floats of several types" : "no floats"),
                          "give a struct that has a derivative floats of one type.");
}

Tensor scalars_in(const ArrayRef& buffer) {
  const ElementType& element = *buffer.element;
  return element.is_number() ? Storage::wrap(buffer) : as_scalars(buffer, float_type_in(element));
}

ArrayRef buffer_of(const Tensor& scalars, const ElementType& element) {
  return from_scalars(contiguous(scalars), element);
}

ArrayRef from_scalars(const Tensor& scalars, const ElementType& element) {
  ArrayRef array = scalars.evaluated();
  array.element = &element;
  if (element.is_scalar() || is_complex(scalars.dtype())) return array;
  const int count = element.size / size_of(scalars.dtype());
  array.layout = {{}, {}, array.layout.offset / count};
  for (int axis = 0; axis < scalars.rank() - 1; ++axis) {
    array.layout.shape.push_back(scalars.shape()[axis]);
    array.layout.strides.push_back(scalars.strides()[axis] / count);
  }
  return array;
}

}  // namespace lanewise::detail::gradient
