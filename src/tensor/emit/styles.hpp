// The kernels in which the lanes of a group work together. See `Style`.
#pragma once

#include "tensor/emit/evaluator.hpp"

namespace lanewise::detail::tensor {

void emit_transposed(const AnyLanes& lanes, Evaluator& evaluator);
void emit_teams(const AnyLanes& lanes, Evaluator& evaluator);

}  // namespace lanewise::detail::tensor
