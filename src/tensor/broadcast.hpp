// NumPy's rule for combining shapes.
#pragma once

#include <optional>

#include "lanewise/core/layout.hpp"

namespace lanewise::detail::tensor {

/// The shape that both stretch to, if there is one.
std::optional<Shape> broadcast_shapes(const Shape& a, const Shape& b);
/// The same, or it throws.
Shape broadcast_together(const Shape& a, const Shape& b, const char* action);

}  // namespace lanewise::detail::tensor
