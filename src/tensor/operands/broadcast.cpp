#include "tensor/operands/broadcast.hpp"

#include <algorithm>

#include "core/report.hpp"

namespace lanewise::detail::tensor {

std::optional<Shape> broadcast_shapes(const Shape& a, const Shape& b) {
  if (a.rank() < b.rank()) return broadcast_shapes(b, a);
  Shape result = a;
  for (int axis = 0; axis < b.rank(); ++axis) {
    std::int64_t& size = result[a.rank() - b.rank() + axis];
    if (size != 1 && b[axis] != 1 && size != b[axis]) return std::nullopt;
    if (size == 1) size = b[axis];
  }
  return result;
}

Shape broadcast_together(const Shape& a, const Shape& b, const char* action) {
  if (const std::optional<Shape> both = broadcast_shapes(a, b)) return *both;
  throw ValueError(
      fmt::format("{}: the shapes {} and {} cannot be broadcast together.", action, to_string(a),
                  to_string(b)),
      "counting from the last axis, sizes must be equal or 1; lw::expand_dims adds an axis.");
}

}  // namespace lanewise::detail::tensor
