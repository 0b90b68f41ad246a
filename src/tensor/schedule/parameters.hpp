// Divides a tiled body into its form and its arguments.
#pragma once

#include "tensor/schedule/plan.hpp"
#include "tensor/schedule/tiling.hpp"

namespace lanewise::detail::tensor {

/// Fills in the form, the counts and the arguments.
void parametrise(const Tiled& tiled, const std::vector<ArrayInfo>& arrays, const Machine& machine,
                 Launch& launch);

}  // namespace lanewise::detail::tensor
