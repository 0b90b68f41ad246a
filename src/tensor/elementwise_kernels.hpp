// Runs a fused expression into a view.
#pragma once

#include "tensor/fused.hpp"

namespace lanewise::detail::tensor {

/// `target` has the expression's shape and type, and is not empty. The inputs may overlap it.
void run_elementwise(Fused fused, const ArrayRef& target);

}  // namespace lanewise::detail::tensor
