// Where a tile lies in a parameter, and which of its elements exist.
#pragma once

#include "ir/tiles.hpp"
#include "passes/passes.hpp"

namespace lanewise::detail::passes {

/// Rows and columns are int32, and count from the tile's corner.
class TileAccess {
 public:
  /// `instr` has the builder's values. Nothing exists unless `wanted` holds, if it is given.
  TileAccess(ir::Builder& out, const Context& context, Instr instr, Value wanted = ir::no_value);

  /// Emits the fault for a tile that is wholly outside.
  void report() const;
  /// Whether the tile's position is in range.
  Expr exists() const { return exists_; }
  Expr holds(int axis, Expr position) const;
  Expr holds(Expr row, Expr column) const { return holds(0, row) & holds(1, column); }
  /// The index of its first element, on an axis of the array.
  Expr corner(int axis) const { return corner_[axis]; }

  /// How far an element is from the corner, and the same from the array's start.
  Expr distance(int axis, Expr count) const;
  Expr offset(Expr row, Expr column) const {
    return start_ + (distance(0, row) + distance(1, column));
  }

  /// Emits the instruction for one element, which is skipped unless `enabled` holds.
  Expr perform(Expr offset, Expr enabled, Value operand = ir::no_value) const;
  /// The same as a checked access, in which the interpreter looks for races and unwritten memory.
  Expr perform_checked(Expr row, Expr column, Value operand = ir::no_value) const;

  const Instr instr;
  const ir::Sides sides = ir::Sides::of(instr);
  const TileFacts& facts;

 private:
  ir::Builder& out_;
  const Context& context_;
  int rank_;
  std::vector<Expr> corner_;
  Expr exists_, start_;
  Expr left_[2], strides_[2];  // What is left of the array, up to the tile's side.
};

}  // namespace lanewise::detail::passes
