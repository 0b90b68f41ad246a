// Matrix products through OpenBLAS, which is loaded at the first one.
#pragma once

#include "core/library.hpp"
#include "runtime/driver/backend.hpp"

namespace lanewise::detail::cpu {

/// Null if the library is missing, has no room, or cannot do this product.
std::shared_ptr<GemmPlan> plan_openblas(const Gemm& gemm);
/// The loaded library, for its other functions, or null if it cannot be used.
const Library* usable_openblas();

}  // namespace lanewise::detail::cpu
