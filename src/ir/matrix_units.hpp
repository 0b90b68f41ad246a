// What the operations that reach a GPU's matrix units and its copy engine hold in their `bits`.
//
// Those units read a tile from shared memory as panels, one after another. A panel has all of the
// tile's rows, and up to 128 bytes of each. Its chunks of 16 bytes are swizzled: the number of a
// chunk in its row is xored with that of its line of 128 bytes. `copy_tile` writes one `TileMap`
// box in that way, with zeros for what lies beyond the array.
#pragma once

#include <bit>

#include "ir/program.hpp"

namespace lanewise::detail::ir {

inline constexpr int panel_bytes = 128;
/// What the swizzle repeats after. Shared arrays that those units read start on a multiple of it.
inline constexpr int swizzle_bytes = 1024;

/// What `signal` does to a word that counts the bytes of copies. A `copy_tile` has the array of
/// those words as its `field`, and its `TileMap` as its `bits`. Plain writes to shared memory reach
/// the copy engine and `group_product` only through a `barrier` whose `axis` is 1.
enum class Signal : std::uint8_t {
  start,
  expect,  // Its present phase ends once this many bytes have arrived.
  await,   // Waits for the end of the phase with this parity.
  end,
};

/// The array's axes in the copy engine's order, the fastest first.
inline Shape axes_of(const TileMap& map, int rank) {
  Shape axes{map.fast_axis, map.slow_axis};
  for (int axis = rank - 3; axis >= 0; --axis) axes.push_back(axis);
  return axes;
}

/// An instruction in which a subgroup multiplies small matrices. Its lanes give their elements of
/// the three in the order of the maker's manual.
enum class Fragments : std::uint8_t {
  nvidia_float16,
  nvidia_bfloat16,
  nvidia_int8,
  nvidia_tf32,
  cdna_float16,
  cdna_bfloat16,
  rdna_float16,
  rdna_bfloat16,
  rdna_int8,
};

struct FragmentSizes {
  int lanes, rows, columns, depth;
  DType factor;
  int a, b, c;  // The elements in a lane.
};

constexpr FragmentSizes sizes_of(Fragments fragments) {
  constexpr FragmentSizes table[] = {
      {32, 16, 8, 16, float16, 8, 4, 4},    {32, 16, 8, 16, bfloat16, 8, 4, 4},
      {32, 16, 8, 32, int8, 16, 8, 4},      {32, 16, 8, 8, float32, 4, 2, 4},
      {64, 16, 16, 16, float16, 4, 4, 4},   {64, 16, 16, 16, bfloat16, 4, 4, 4},
      {32, 16, 16, 16, float16, 16, 16, 8}, {32, 16, 16, 16, bfloat16, 16, 16, 8},
      {32, 16, 16, 16, int8, 16, 16, 8}};
  return table[static_cast<int>(fragments)];
}

/// Four subgroups start to multiply 64 rows of 16-bit floats, and go on. The results, and the
/// memory of the factors, are in use until an `await_products`.
struct GroupProduct {
  static constexpr int threads = 128, rows = 64, depth_of_step = 16;

  /// The numbers are logarithms.
  struct Factor {
    std::uint16_t panel_width : 4, panel_rows : 4;
    std::uint16_t runs_along_k : 1, unused : 7;
  };

  Factor a, b;
  std::uint8_t columns, depth;  // Logarithms too.
  std::uint16_t is_bfloat16 : 1;
  std::uint16_t has_a_in_registers : 1;  // Then its elements stand in place of its offset.
  std::uint16_t starts_at_zero : 1;      // Then there is no `c`.
  std::uint16_t unused : 13;

  static GroupProduct of(const Instr& instr) { return std::bit_cast<GroupProduct>(instr.bits); }
  int a_operands() const { return has_a_in_registers != 0 ? (1 << depth) / 2 : 1; }
  int results() const { return (1 << columns) / 2; }
};

}  // namespace lanewise::detail::ir
