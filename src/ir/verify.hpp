// Checks that a program is well formed.
#pragma once

#include "ir/program.hpp"

namespace lanewise::detail::ir {

/// Throws an internal error for a wrong operand count or type, a value used where it is not
/// visible, or a jump outside a loop.
void verify(const Program& program);

}  // namespace lanewise::detail::ir
