// Elementwise work whose inputs are transposed against its target.
#pragma once

#include "tensor/space.hpp"

namespace lanewise::detail::tensor {

/// The axis, other than the last, along which an input is contiguous; or -1.
int turned_axis(const Space& space, const ArrayRef& input);

void run_tiled(Space& space, int axis);

}  // namespace lanewise::detail::tensor
