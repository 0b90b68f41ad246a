#include "tensor/defer/single_element.hpp"

#include <optional>

#include "core/report.hpp"
#include "lanewise/tensor/elementwise.hpp"
#include "runtime/work/transfers.hpp"
#include "tensor/defer/defer.hpp"

namespace lanewise::detail::tensor {
namespace {

/// The memory that a copy which is still deferred will be made from.
std::optional<ArrayRef> original_of(const Tensor& x) {
  const Storage& storage = *x.storage();
  if (!storage.is_element) return std::nullopt;
  storage.device.require_usable();
  const auto lock = storage.graph.lock();
  const Node& node = *storage.node;
  if (node.operation.kind != Kind::map || node.operation.function != Function::convert)
    return std::nullopt;
  const Edge& edge = node.operands[0];
  if (edge.source == nullptr || !edge.source->is_stored() || edge.source->type != node.type)
    return std::nullopt;
  return ArrayRef{edge.source->allocation, &scalar_element(node.type), edge.view};
}

Number download(const ArrayRef& array) {
  const DType type = array.element->fields[0].type;
  Bits bytes = 0;
  download_array(&bytes, array);
  return {type, load_bits(&bytes, type)};
}

}  // namespace

Tensor copy_element(const Tensor& view) { return as_element(copy_of(view)); }

Tensor as_element(const Tensor& result) {
  result.storage()->is_element = true;
  return result.viewed(result.layout(), false);
}

bool is_element(const Tensor& x) { return x.storage()->is_element; }

Tensor as_picked(const Tensor& result) {
  result.storage()->is_picked = true;
  return result.viewed(result.layout(), false);
}

Number read_element(const Tensor& x) {
  // This saves a launch. If another thread writes the original meanwhile, the copy is made first.
  if (const std::optional<ArrayRef> original = original_of(x)) {
    const Number value = download(*original);
    if (original_of(x)) return value;
  }
  return download(x.evaluated());
}

void require_writable(const Tensor& x, const char* action) {
  if (x.is_writable()) return;
  if (x.storage()->is_picked) {
    throw ValueError(fmt::format("{}: a position that is a tensor gives a read-only copy.", action),
                     "write with one index, as in x[k, j] = y, or take the view x[int(k)].");
  }
  if (is_element(x)) {
    throw ValueError(
        fmt::format("{}: an index that leaves no axes gives a read-only copy.", action),
        "assign to x[i] itself, or take the view x[i, ...].");
  }
  throw ValueError(
      fmt::format("{}: the view of shape {} is read-only, as are broadcasts, memory that was lent "
                  "as read-only, and the arguments of a function under custom_vjp or wrap.",
                  action, to_string(x.shape())),
      "write to a copy, or to the tensor that the view came from.");
}

}  // namespace lanewise::detail::tensor
