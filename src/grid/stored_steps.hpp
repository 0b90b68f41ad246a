// The code that a file holds for a stencil. A schedule's code depends on the margins and boundaries
// of its grids and on the steps in a pass, so a file has it for the usual ones, and for those of an
// example. On a device without a compiler, other grids take general steps, one at a time.
#pragma once

#include "grid/planner.hpp"
#include "runtime/variants/dry_run.hpp"

namespace lanewise::detail::grid {

/// Files have passes of this many steps, beside the deepest and those of one.
inline constexpr int short_pass = 4;

/// Its code depends on nothing in the setting but the rank.
std::unique_ptr<Schedule> make_general(const Recipe& recipe, const Setting& setting);

/// The variants for general steps, and for large grids with one boundary on all sides.
std::vector<Wanted> usual_variants(StencilState& stencil, DeviceState& dry_run);

}  // namespace lanewise::detail::grid
