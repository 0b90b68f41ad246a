// Refuses barriers and subgroup operations that only some lanes might reach.
#pragma once

#include "ir/program.hpp"

namespace lanewise::detail::passes {

/// Throws `CompileError` for the first one in a prepared program.
void require_convergence(const ir::Program& program);

}  // namespace lanewise::detail::passes
