// Finds along which axes of a tile each value varies, and how long those are.
#pragma once

#include "ir/joins.hpp"
#include "ir/tiles.hpp"

namespace lanewise::detail::passes {

using ir::Sides;

/// A value may be smaller than the tile that its author had in mind, as a tile of zeros is a single
/// value. The program has no functions and no variables.
class TileSides {
 public:
  explicit TileSides(const ir::Program& program);

  /// Of an instruction, a join, or a `cell_of`.
  Sides operator[](ir::Value node) const { return sides_[node]; }
  std::size_t size() const { return sides_.size(); }
  /// A number for the elements of a `Local` array, after those of the joins.
  ir::Value cell_of(int array) const { return static_cast<ir::Value>(joins.size()) + array; }
  /// Whether it is an access to a `Local` array that holds tiles.
  bool is_tile_in_cell(const ir::Instr& instr) const {
    return ir::is_checked_access(instr.op) && sides_[cell_of(instr.array)].is_tile();
  }
  /// Whether a tile comes from its own positions and from single values, by a little arithmetic, so
  /// that any thread can compute any of its elements.
  bool is_positional(ir::Value value) const { return steps_[value] > 0; }
  /// The line of the source that is nearest to an instruction.
  int site_of(ir::Value value) const;

  const ir::Program& program;
  const ir::Joins joins{program};

 private:
  Sides infer(ir::Value value, const ir::Instr& instr) const;

  std::vector<Sides> sides_;
  std::vector<int> steps_;
};

/// Throws `CompileError` if a tile decides a branch or an index, as one can within `lw::map`.
void require_single_values(const ir::Program& program);

/// For each value, whether it is a tile. The program may be any that has no variables.
std::vector<bool> find_tiles(const ir::Program& program);

}  // namespace lanewise::detail::passes
