// The order of a reproducible reduction, which follows from its sizes alone.
//
// The elements, in row-major order, are cut into chunks. A chunk's tiles are dealt out in turn to
// the members of a team. Each member takes `unroll` tiles in a round, and adds up its rounds. Then
// neighbouring members are merged in pairs, and the chunks are reduced in the same way.
//
// The sizes are those that suit a GPU and a row-major operand. Which lanes are the members, and
// what else they compute, is still for the plan to choose.
#pragma once

#include "tensor/graph/counts.hpp"
#include "tensor/schedule/step.hpp"

namespace lanewise::detail::tensor {

struct FixedOrder {
  /// The most elements in a member's round. So many are also one round of a team of one.
  static constexpr int round_size = 16;

  /// For `its_results` results of `count` elements each. `trailing` is the size of the kept axes
  /// after the last reduced one.
  FixedOrder(std::int64_t count, std::int64_t its_results, std::int64_t trailing,
             bool may_be_cut = true);

  /// For the states of so many chunks.
  FixedOrder of_chunks(std::int64_t chunks) const;
  /// Of a member, in a chunk.
  std::int64_t rounds() const;
  Walk walk() const;

  std::int64_t tiles = 0, results;
  bool is_along_rows;
  int tile = 1, team = 1, unroll = 1;
  std::int64_t chunk_tiles = 0;  // 0 if there is one chunk.
};

}  // namespace lanewise::detail::tensor
