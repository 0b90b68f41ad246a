// Refuses loops that, once repeated, would repeat for ever.
#pragma once

#include "ir/program.hpp"

namespace lanewise::detail::passes {

/// Throws `CompileError` if nothing that decides whether a loop ends changes within it. It takes a
/// prepared program.
void require_termination(const ir::Program& program);

}  // namespace lanewise::detail::passes
