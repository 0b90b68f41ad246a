// Multiplies tiles on a GPU, in the best way that its matrix units allow.
#pragma once

#include <optional>

#include "ir/matrix_units.hpp"
#include "passes/tiles/shared_tile.hpp"

namespace lanewise::detail::passes {

struct Multiplier {
  enum class Way : std::uint8_t { multiply_adds, subgroups, warpgroups };

  /// `instr` is a `tile_product` of factors of this type.
  Multiplier(const Instr& instr, DType factor, const Target& target, bool allows_warpgroups);

  int wanted_threads() const;
  /// The map of the result. `fast` has the axis along which each factor's memory runs. With
  /// `keeps_rows`, few threads share a row, which suits reductions and a second product.
  ThreadMap choose_map(int threads, std::array<int, 2> fast, bool keeps_rows) const;
  /// The map in which matrix units take a factor from registers.
  ThreadMap factor_map(const ThreadMap& result, int position) const;
  /// The least depth that a part of the product can have.
  int least_depth() const;

  /// Adds to `total` the product of two factors, which may be parts along k. `a` may be in
  /// registers, in its `factor_map`. A `total` without values stands for zeros.
  void multiply(Group& group, const Registers* held_a, const SharedTile* a, const SharedTile& b,
                Registers& total) const;

  Way way = Way::multiply_adds;
  ir::Fragments fragments = {};
  Sides sides;
  DType type;         // Of the sums.
  DType shared_type;  // Of the factors in shared memory.
};

}  // namespace lanewise::detail::passes
