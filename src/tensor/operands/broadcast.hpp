// NumPy's rule for combining shapes.
#pragma once

#include <optional>

#include "lanewise/tensor/tensor.hpp"

namespace lanewise::detail::tensor {

/// The shape that both stretch to, if there is one.
std::optional<Shape> broadcast_shapes(const Shape& a, const Shape& b);
/// The same, or it throws.
Shape broadcast_together(const Shape& a, const Shape& b, const char* action);
/// A source that is written to a target of this shape. Leading axes of size 1 may be left over, as
/// in NumPy.
Tensor stretched_to(Tensor source, const Shape& shape, const char* action);

}  // namespace lanewise::detail::tensor
