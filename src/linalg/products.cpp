#include <algorithm>

#include "core/report.hpp"
#include "lanewise/linalg/linalg.hpp"
#include "linalg/operand.hpp"
#include "tensor/operands/broadcast.hpp"
#include "tensor/operands/operands.hpp"

namespace lanewise::linalg {

Tensor cross(const Tensor& a, const Tensor& b, int axis) {
  detail::tensor::require_same_device(a, b, "cross");
  const int common = std::min(a.rank(), b.rank());
  const int from_end = axis < 0 ? axis : axis - common;
  if (from_end < -common || from_end >= 0 || (axis >= 0 && a.rank() != b.rank()) ||
      a.shape()[a.rank() + from_end] != 3 || b.shape()[b.rank() + from_end] != 3 ||
      !detail::tensor::broadcast_shapes(a.shape(), b.shape())) {
    throw ValueError(fmt::format("cross: the shapes {} and {} cannot be multiplied on axis {}.",
                                 to_string(a.shape()), to_string(b.shape()), axis),
                     "give a negative axis of size 3 in both; the others must broadcast.");
  }
  const auto ahead = [&](const Tensor& x, int steps) { return roll(x, {-steps}, from_end); };
  return ahead(a, 1) * ahead(b, 2) - ahead(a, 2) * ahead(b, 1);
}

Tensor outer(const Tensor& a, const Tensor& b) {
  if (a.rank() == 1 && b.rank() == 1) return expand_dims(a, 1) * b;
  throw ValueError(
      fmt::format("outer needs two vectors, and is given the shapes {} and {}.",
                  to_string(a.shape()), to_string(b.shape())),
      "flatten them with reshape, or for a batch write a[..., :, None] * b[..., None, :].");
}

Tensor diagonal(const Tensor& x, std::int64_t offset) {
  detail::dense::require_matrices("diagonal", x);
  return detail::dense::diagonal_view(x, offset);
}

Tensor trace(const Tensor& x, const TraceOptions& options) {
  detail::dense::require_matrices("trace", x);
  return sum(diagonal(x, options.offset), {.axis = -1, .dtype = options.dtype});
}

}  // namespace lanewise::linalg
