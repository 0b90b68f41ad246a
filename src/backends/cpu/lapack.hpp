// Decompositions through the LAPACK that OpenBLAS carries.
#pragma once

#include "runtime/driver/factoring.hpp"

namespace lanewise::detail::cpu {

/// Null if the library is missing, lacks the function, or cannot count that far.
std::shared_ptr<FactoringPlan> plan_lapack(const Factoring& factoring);

}  // namespace lanewise::detail::cpu
