// Finds how each value varies between neighbouring lanes, and where control flow diverges.
#pragma once

#include <cstdint>
#include <vector>

#include "ir/joins.hpp"

namespace lanewise::detail::passes {

/// The lanes that are compared.
enum class Neighbours : std::uint8_t {
  row,       // Successive lanes of one group that differ only on the last axis.
  subgroup,  // One subgroup.
  group,     // One group.
};

/// It describes the lanes that reach the value: others may hold anything.
enum class Variation : std::uint8_t {
  uniform,
  consecutive,  // One more in each next lane of a row, wrapping. Only for 32- and 64-bit integers.
  varying,
};

struct Variations {
  /// For each value, and each of the program's `Joins`. Those of a function are varying.
  std::vector<Variation> of;
  /// For each instruction: whether some neighbours can reach it while others do not.
  std::vector<bool> divergent;
  /// For each `if_`, `for_` and `loop`: whether neighbours that enter it can take different paths.
  std::vector<bool> splits;

  bool is_uniform(ir::Value value) const { return of[value] == Variation::uniform; }
};

/// The program may be at any stage of lowering before `fold_grid`. A read at a uniform position is
/// uniform, as it is in any program without races.
Variations analyse_variation(const ir::Program& program, Neighbours neighbours);
/// The same among the lanes that `widening` gives to one thread.
Variations analyse_variation(const ir::Program& program, const ir::Widening& widening);

/// For each value: whether it is consecutive along a row but for a few lanes, as a clamped or a
/// wrapped index is. That is a guess, for estimates.
std::vector<bool> find_nearly_consecutive(const ir::Program& program, const Variations& along_row);

}  // namespace lanewise::detail::passes
