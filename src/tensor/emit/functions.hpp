// The code of a step that computes.
#pragma once

#include "tensor/operands/kernels.hpp"
#include "tensor/schedule/step.hpp"

namespace lanewise::detail::tensor {

Value apply(const Step& step, std::span<const Value* const> operands);

}  // namespace lanewise::detail::tensor
