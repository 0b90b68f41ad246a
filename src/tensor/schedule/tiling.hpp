// Chooses how lanes share the work of a body.
#pragma once

#include "tensor/schedule/body.hpp"
#include "tensor/schedule/form.hpp"

namespace lanewise::detail::tensor {

struct Tiled {
  Body body;
  Tiling tiling = {};
  Shape group = {}, counts = {};
  /// The tiles of the reduced axis in a chunk.
  std::int64_t chunk_tiles = 0;
};

/// For a body without reductions across it. Appends one kernel, or for a write perhaps two.
void tile_pointwise(Body body, bool is_write, const std::vector<ArrayInfo>& arrays,
                    const Machine& machine, std::vector<Tiled>& kernels);

/// Appends its passes to `kernels`, and the arrays for the states between them to `arrays`.
void tile_reduction(Body body, std::vector<ArrayInfo>& arrays, const Machine& machine,
                    std::vector<Tiled>& kernels);

/// False if a body has phases, but rows that are too few, too long or too broken for a team to take
/// each whole.
bool can_keep_rows(const Body& body, const Machine& machine);

}  // namespace lanewise::detail::tensor
