// Whether a kernel's lanes are worth dealing out in the order that sorts one of its arrays.
#pragma once

#include "ir/program.hpp"

namespace lanewise::detail::passes {

/// It is if each lane reads its own row of that parameter, has a loop, and cannot tell where it
/// runs.
bool gains_from_order(const ir::Program& program, int points);

}  // namespace lanewise::detail::passes
