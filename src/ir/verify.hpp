// Checks that a program is well formed.
#pragma once

#include "ir/program.hpp"

namespace lanewise::detail::ir {

/// A wrong operand count or type, a value used where it is not visible, a jump outside a loop, or
/// values that do not suit the block they are passed to, with the program's text; or else "".
std::string find_flaw(const Program& program);

/// Throws an internal error for a flaw.
void verify(const Program& program);

}  // namespace lanewise::detail::ir
