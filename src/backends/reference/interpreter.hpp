// Runs a program at any stage of lowering.
#pragma once

#include "runtime/driver/backend.hpp"

namespace lanewise::detail {

/// Runs the groups one after another. The lanes of a group run in lockstep, so that barriers and
/// subgroup operations need no scheduling; races are found by their history, not by their effect.
void interpret(const ir::Program& program, const Dispatch& dispatch, int subgroup_size);

}  // namespace lanewise::detail
