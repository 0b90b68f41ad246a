// Describes a launch's arrays to the GPU's copy engine.
#pragma once

#include "backends/cuda/driver.hpp"
#include "runtime/driver/backend.hpp"

namespace lanewise::detail::cuda {

/// A `CUtensorMap`.
struct alignas(64) EncodedTileMap {
  std::byte bytes[128];
};

struct MappedArray {
  ir::TileMap map;
  int element_bytes;
};

void encode(const Context& context, const MappedArray& array, const Binding& binding,
            EncodedTileMap& encoded);

}  // namespace lanewise::detail::cuda
