// The entry to the math layer, whose functions are written in the kernel language.
#pragma once

#include <span>

#include "ir/builder.hpp"

namespace lanewise::detail::math {

/// Emits the code for an operation for which `ir::is_math` holds, and returns its result. The
/// operands are all float32 or all float64. The code touches no memory, and float32 functions use
/// no 64-bit type, which some devices lack.
ir::Value expand(ir::Builder& builder, Op op, std::span<const ir::Value> operands);

}  // namespace lanewise::detail::math
