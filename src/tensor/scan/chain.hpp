// How the groups of a single-pass scan learn the total of the tiles before their own.
//
// Totals are published in a tree: of each tile, of each 32 tiles, of each 1,024, and so on. A group
// adds at most 31 entries of each level, always the same ones in the same order. So floats repeat
// exactly, which they would not if it took whatever was ready, and no wait is longer than the tree
// is deep. Tiles are handed out by a counter, so a group waits only for groups that have started.
#pragma once

#include "tensor/scan/scanner.hpp"

namespace lanewise::detail::tensor {

class Chain {
 public:
  static constexpr int radix_bits = 5;
  static constexpr int radix = 1 << radix_bits;
  static int levels_for(std::int64_t tiles);

  /// Without it there is no chain.
  struct Memory {
    int levels = 0;
    std::optional<Tensor> counter, entries;
  };
  /// Each row has `tiles` tiles.
  static Memory allocate(const Scan& scan, std::int64_t tiles);

  Chain(const Scanner& scan, int levels, const AnyArray& counter, const AnyArray& entries)
      : scan_(scan), levels_(levels), counter_(counter), entries_(entries) {}

  /// Gives the group its position among all rows' tiles.
  Value take_turn(DType index_type) const;
  /// Publishes the tile's total, and gives that of the row's tiles before it.
  Carry exchange(const Value& row, const Value& tile, const State& total) const;

 private:
  /// For each part of a state.
  int words() const { return size_of(scan_.accumulator()) / 4; }
  void publish(const Value& row, const Value& level, const Value& entry, const State& state) const;
  State await(const Value& row, const Value& level, const Value& entry) const;

  const Scanner& scan_;
  int levels_;
  AnyArray counter_, entries_;
};

}  // namespace lanewise::detail::tensor
