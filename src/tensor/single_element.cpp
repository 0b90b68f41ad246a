#include "tensor/single_element.hpp"

#include <optional>

#include "core/report.hpp"
#include "runtime/transfers.hpp"
#include "tensor/storage.hpp"

namespace lanewise::detail::tensor {
namespace {

/// What a copy that is still deferred will be made from.
std::optional<Tensor> original_of(const Tensor& x) {
  const Storage& storage = *x.storage();
  if (!storage.is_element) return std::nullopt;
  const auto lock = lock_tensors(storage.device);
  if (!storage.is_pending() || storage.expression.function != Function::convert)
    return std::nullopt;
  return storage.expression.operands[0].tensor;
}

Number download(const Tensor& x) {
  Bits bytes = 0;
  download_array(&bytes, x.evaluated());
  return {x.dtype(), load_bits(&bytes, x.dtype())};
}

}  // namespace

Tensor copy_element(const Tensor& view) {
  return as_element(Storage::make(view.storage()->device, view.dtype(), {},
                                  {Function::convert, view.dtype(), {view}}));
}

Tensor as_element(const Tensor& result) {
  result.storage()->is_element = true;
  return {result.storage(), result.layout(), false};
}

bool is_element(const Tensor& x) { return x.storage()->is_element; }

Tensor as_picked(const Tensor& result) {
  result.storage()->is_picked = true;
  return {result.storage(), result.layout(), false};
}

Number read_element(const Tensor& x) {
  // This saves a launch. If another thread writes the original meanwhile, the copy is made first.
  if (const std::optional<Tensor> original = original_of(x)) {
    const Number value = download(*original);
    if (original_of(x)) return value;
  }
  return download(x);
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
  throw ValueError(fmt::format("{}: the view of shape {} is read-only, as a broadcast is.", action,
                               to_string(x.shape())),
                   "write to a copy, or to the tensor that the view came from.");
}

}  // namespace lanewise::detail::tensor
