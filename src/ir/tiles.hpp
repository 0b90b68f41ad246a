// Tiles in the IR. A tile is an ordinary value that varies with a row and a column, as others vary
// with the lane. So arithmetic, branches and loops need nothing new, and a value that does not vary
// on an axis is broadcast along it. Only the operations that make or consume a tile state sides:
//
//   %t: float32 = load a0 %i %k axis=<128 x 64>       its last two indices count tiles
//   %u: float32 = mul %t %scale
//   %s: float32 = tile_reduce %u axis=<128 x 64> field=1 kind=add       128 x 1
//
// A tile of one axis is a row. A load gives 0 beyond its array, and `tile_inside` says where that
// is. No branch, loop bound or index is a tile. A `Local` array may hold one in each element.
//
// `tile_reduce` folds its axis in half until one element is left, so all devices have the same
// bits. Its `min` and `max` may give either zero. `tile_product` is `c + a @ b`: one chain of fused
// multiply-adds in the order of k, in the type of `c`, unless matrix units do it.
#pragma once

#include <algorithm>
#include <bit>

#include "ir/program.hpp"

namespace lanewise::detail::ir {

inline constexpr int longest_tile_side = 1 << 15;
inline constexpr int most_tile_elements = 1 << 20;

/// Powers of two. Those of a single value are 1.
struct Sides {
  int rows = 1, columns = 1;

  /// What an instruction holds as its `axis`.
  static Sides of(const Instr& instr) { return {1 << (instr.axis >> 4), 1 << (instr.axis & 15)}; }
  int code() const { return bits(0) << 4 | bits(1); }

  int operator[](int axis) const { return axis == 0 ? rows : columns; }
  int& operator[](int axis) { return axis == 0 ? rows : columns; }
  int bits(int axis) const { return std::countr_zero(static_cast<unsigned>((*this)[axis])); }
  int size() const { return rows * columns; }
  bool is_tile() const { return size() > 1; }
  Sides turned() const { return {columns, rows}; }
  /// What both are broadcast to.
  Sides with(Sides other) const {
    return {std::max(rows, other.rows), std::max(columns, other.columns)};
  }
  /// Its side on an axis of an array of this rank.
  int on_axis(int axis, int rank) const { return axis < rank - 2 ? 1 : (*this)[axis + 2 - rank]; }

  bool operator==(const Sides& other) const = default;
};

inline bool is_tile_access(const Instr& instr) {
  return is_checked_access(instr.op) && instr.axis != 0;
}

/// What a tile operation, or a tile's store, broadcasts an operand to.
inline Sides operand_sides(const Instr& instr, int position) {
  const Sides own = Sides::of(instr);
  if (instr.op != Op::tile_product || position == 2) return own;
  return position == 0 ? Sides{own.rows, instr.field} : Sides{instr.field, own.columns};
}

}  // namespace lanewise::detail::ir
