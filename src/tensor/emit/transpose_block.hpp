// Transposes a square of a shared array with shuffles, which a processor does faster than gathers.
#pragma once

#include "tensor/operands/kernels.hpp"

namespace lanewise::detail::tensor {

/// The group is one subgroup of `lanes`, which is also the square's side. `first` is this lane's
/// place in the first line, and lines are `stride` apart.
void transpose_block(const AnyArray& array, const Value& first, int stride, int lanes);

}  // namespace lanewise::detail::tensor
