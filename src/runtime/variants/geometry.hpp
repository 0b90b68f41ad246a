// Cuts a launch into groups, and fits the groups to the hardware's grid.
#pragma once

#include "runtime/driver/backend.hpp"

namespace lanewise::detail {

/// The groups for `lanes`, none of which is 0. `whole_subgroups` keeps each subgroup in one row.
Geometry choose_groups(const ir::Interface& kernel, const Target& target, const Shape& lanes,
                       bool whole_subgroups);

/// Whether the groups need `Facts::folded`.
bool needs_folding(const Geometry& geometry, const Target& target);

/// Sets `geometry.grid`. Throws `Unsupported` if even a folded grid is too small.
void place_on_grid(Geometry& geometry, const ir::Interface& kernel, const Target& target,
                   bool folded);

bool needs_subgroups(const ir::Program& program);

}  // namespace lanewise::detail
