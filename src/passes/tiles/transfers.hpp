// Moves a tile between a parameter and a GPU's registers.
#pragma once

#include "passes/tiles/access.hpp"
#include "passes/tiles/group.hpp"

namespace lanewise::detail::passes {

/// The map in which an access touches memory in the longest runs.
ThreadMap map_for_access(const Instr& access, const Context& context, DType type, int threads);
/// Whether, in this map, a subgroup would store only scraps of the sectors of memory.
bool stores_scraps(const TileAccess& access, const ThreadMap& map, DType type);

Registers load_tile(Group& group, const TileAccess& access, const ThreadMap& map);
/// For a store or an atomic.
void store_tile(Group& group, const TileAccess& access, const Registers& tile);

}  // namespace lanewise::detail::passes
