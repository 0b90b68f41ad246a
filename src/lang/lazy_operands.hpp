// Tells what an operand that may go unevaluated has recorded.
#pragma once

#include "ir/program.hpp"

namespace lanewise::detail {

/// The first instruction from `begin` on whose effect outlasts those instructions, or null.
LANEWISE_EXPORT const ir::Instr* find_side_effect(const ir::Program& program, std::size_t begin);

/// Whether the instructions from `begin` on only load and compute, so that `guard_loads` can keep
/// them from happening.
LANEWISE_EXPORT bool only_computes(const ir::Program& program, std::size_t begin);

}  // namespace lanewise::detail
