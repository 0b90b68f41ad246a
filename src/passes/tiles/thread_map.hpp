// How a GPU's threads hold a tile. Each bit of a thread's number gives one bit of the row or of the
// column, and its registers have all the values of the other bits. So one map serves tiles of every
// shape: where a tile lacks a bit, the threads that differ in it hold copies.
#pragma once

#include <map>
#include <span>

#include "ir/builder.hpp"
#include "ir/tiles.hpp"

namespace lanewise::detail::passes {

using ir::Sides;

/// A row in the low half, and a column in the high half.
using Spot = std::uint32_t;

constexpr Spot spot_at(int axis, int position) { return static_cast<Spot>(position) << 16 * axis; }
constexpr Spot row_bit(int bit) { return spot_at(0, 1 << bit); }
constexpr Spot column_bit(int bit) { return spot_at(1, 1 << bit); }
constexpr int along(Spot spot, int axis) { return static_cast<int>(spot >> 16 * axis & 0xffff); }
constexpr Spot turned(Spot spot) { return std::rotl(spot, 16); }
constexpr Spot axis_mask(int axis) { return spot_at(axis, 0xffff); }
constexpr Spot mask_of(Sides sides) {
  return spot_at(0, sides.rows - 1) | spot_at(1, sides.columns - 1);
}
constexpr int log2_of(int power) { return std::countr_zero(static_cast<unsigned>(power)); }

std::vector<Spot> bits_in(Spot mask);
/// Every sum of some of these bits. The first of them changes fastest.
std::vector<Spot> sums_of(std::span<const Spot> bits);
/// Row by row, because the assembler packs 16-bit floats that are computed one after the other.
inline std::vector<Spot> spots_in(Spot mask) {
  std::vector<Spot> spots = sums_of(bits_in(turned(mask)));
  for (Spot& spot : spots) spot = turned(spot);
  return spots;
}

/// Moves each bit of `number` to the one that `targets` has for it, or drops it for 0.
ir::Expr moved_bits(ir::Expr number, const std::vector<int>& targets);

struct ThreadMap {
  std::vector<Spot> bits;  // For each bit of a thread's number: one bit, or 0.

  Spot mask() const;
  /// The bits that a thread's registers run through.
  Spot own(Sides sides) const { return mask_of(sides) & ~mask(); }
  int registers(Sides sides) const { return 1 << std::popcount(own(sides)); }
  /// How many neighbours along an axis a thread holds together.
  int run(Sides sides, int axis) const {
    return 1 << std::countr_one(own(sides) >> 16 * axis & 0xffff);
  }
  ThreadMap within(Spot kept) const;
  ThreadMap turned() const;

  /// Of a thread's first element.
  ir::Expr coordinate(ir::Expr thread, Sides sides, int axis) const;
  /// Whether a thread is the first of those that hold the same elements.
  ir::Expr is_first(ir::Expr thread, Sides sides) const;

  bool operator==(const ThreadMap& other) const = default;
};

/// The map for memory that runs along `fast`: a thread has `run` neighbours, and a subgroup the
/// runs that follow each other.
ThreadMap map_for_memory(Sides sides, int fast, int run, int threads);

/// A thread's part of a tile.
struct Registers {
  Sides sides;
  ThreadMap map;
  std::map<Spot, ir::Value> values = {};
  bool is_pending = false;  // Whether a `group_product` may still be writing them.

  /// A spot beyond its sides is broadcast.
  ir::Value at(Spot spot) const { return values.at(spot & map.own(sides)); }
  Registers turned() const;

  /// New variables that start as its values. The other two are for such variables.
  Registers as_variables(ir::Builder& out) const;
  Registers contents(ir::Builder& out) const;
  void assign(ir::Builder& out, const Registers& tile) const;

  template <class Make>
  static Registers make(Sides sides, ThreadMap map, const Make& make_value) {
    Registers made{sides, std::move(map)};
    for (const Spot spot : spots_in(made.map.own(sides))) made.values[spot] = make_value(spot);
    return made;
  }
};

}  // namespace lanewise::detail::passes
