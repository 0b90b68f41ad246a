// How the groups of a single-pass scan learn the total of the tiles before their own.
//
// Totals are published in a tree: of each tile, of each 32 tiles, of each 1,024, and so on. A group
// adds at most 31 entries of each level, always the same ones in the same order. So floats repeat
// exactly, which they would not if it took whatever was ready, and no wait is longer than the tree
// is deep. Tiles are handed out by a counter, so a group waits only for groups that have started.
#pragma once

#include "tensor/scan/scan_kernels.hpp"

namespace lanewise::detail::tensor {

class Chain {
 public:
  static constexpr int radix_bits = 5;
  static constexpr int radix = 1 << radix_bits;
  static int levels_for(std::int64_t tiles);

  /// Adds its memory to a job's arguments. Each row has `tiles` tiles.
  Chain(Job& job, const Scan& scan, std::int64_t tiles);

  /// Gives the group its position among all rows' tiles.
  ir::Expr take_turn(ir::Builder& out) const;
  /// Publishes the tile's total, and gives that of the row's tiles before it.
  Carry exchange(ir::Builder& out, ir::Expr row, ir::Expr tile, const State& total) const;

 private:
  /// For each part of a state.
  int words() const { return size_of(scan_.accumulator()) / 4; }
  void publish(ir::Expr row, ir::Expr level, ir::Expr entry, const State& state) const;
  State await(ir::Expr row, ir::Expr level, ir::Expr entry) const;

  const Job& job_;
  const Scan& scan_;
  int levels_;
  Job::Argument counter_, entries_;
};

}  // namespace lanewise::detail::tensor
