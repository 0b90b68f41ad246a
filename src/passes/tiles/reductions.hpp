// Reduces a tile that a GPU's threads hold.
#pragma once

#include "passes/tiles/group.hpp"

namespace lanewise::detail::passes {

/// Every thread that had a part of a row, or of a column, gets its result. `most_bytes` is as for
/// `rearranged`.
Registers reduced(Group& group, Registers tile, int axis, Op combine, int most_bytes);

}  // namespace lanewise::detail::passes
