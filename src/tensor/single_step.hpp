// A short cut for the commonest work of small programs: one function of whole, contiguous tensors.
// It gives the same code as the general way, without fusing or analysing layouts.
#pragma once

#include "tensor/storage.hpp"

namespace lanewise::detail::tensor {

/// Fills `result`, which is new, and returns true; or returns false if the work is not that simple.
bool run_single_step(const Expression& expression, const ArrayRef& result);

}  // namespace lanewise::detail::tensor
