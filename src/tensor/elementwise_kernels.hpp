// Runs a fused expression into a view.
#pragma once

#include "tensor/space.hpp"

namespace lanewise::detail::tensor {

/// `target` has the expression's shape and type, and is not empty. The inputs may overlap it.
void run_elementwise(Fused fused, const ArrayRef& target);

/// One element a lane. The passes widen it.
std::shared_ptr<KernelState> plain_kernel(const Space& space);

}  // namespace lanewise::detail::tensor
