// Matrix products through OpenBLAS, which is loaded at the first one.
#pragma once

#include "runtime/backend.hpp"

namespace lanewise::detail::cpu {

/// Null if the library is missing, has no room, or cannot do this product.
std::shared_ptr<GemmPlan> plan_openblas(const Gemm& gemm);

}  // namespace lanewise::detail::cpu
