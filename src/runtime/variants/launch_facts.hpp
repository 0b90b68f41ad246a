// What the passes may assume about a launch: the room that its size leaves on the device, and the
// layout of the arrays that it takes tiles from.
#pragma once

#include "passes/facts.hpp"
#include "passes/target.hpp"
#include "runtime/variants/arguments.hpp"

namespace lanewise::detail {

/// The lanes whose work a launch takes as long as: a GPU is no faster with fewer than fill it.
/// `lanes` is null for an indirect launch.
double working_lanes(const Target& target, const Shape* lanes);

/// Sets `Facts::spare_lanes` and `long_axes`, and the parameters' `crowded_span`. `atomics` is how
/// many a lane makes.
void note_room(Facts& facts, const ir::Program& program, const Target& target, const Shape& lanes,
               double atomics, const CheckedArguments& arguments);

/// Whether its first element is on a multiple of 16 bytes.
bool is_aligned(const ArrayRef& array);

/// Sets `ParameterFacts::tiles`.
void note_tiles(Facts& facts, const ir::Program& program, const Target& target,
                const CheckedArguments& arguments);

}  // namespace lanewise::detail
