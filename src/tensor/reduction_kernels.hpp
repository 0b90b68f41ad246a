// Reduces a fused expression into an array.
#pragma once

#include "tensor/combiner.hpp"
#include "tensor/fused.hpp"

namespace lanewise::detail::tensor {

/// `target` has the expression's shape, which is not empty, and stride 0 along the axes to reduce.
/// At least one of those is longer than 1; for `argmin` and `argmax`, exactly one.
void run_reduction(Reduction kind, Fused fused, const ArrayRef& target);

}  // namespace lanewise::detail::tensor
