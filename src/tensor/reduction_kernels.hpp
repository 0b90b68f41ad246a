// Reduces a fused expression into an array.
#pragma once

#include "tensor/fused.hpp"
#include "tensor/methods/method.hpp"

namespace lanewise::detail::tensor {

/// `target` has the expression's shape, which is not empty, and stride 0 along the axes to reduce.
/// At least one of those is longer than 1; for `argmin` and `argmax`, exactly one.
void run_reduction(const MethodPlan& method, Fused fused, const ArrayRef& target);

/// Reduces the last axis but one to states, which are not finished. Unless the method is plain,
/// their parts are on a new first axis. `source` has elements, unless it `has_states` like those.
Tensor reduce_to_states(const MethodPlan& method, const Tensor& source, bool has_states);

}  // namespace lanewise::detail::tensor
