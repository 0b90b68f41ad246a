// The stencils that take cotangents back through the steps of another.
#pragma once

#include "grid/derivative/readers.hpp"

namespace lanewise::detail::grid {

struct Adjoint {
  /// Where the cotangent of a field, or each cell's share of that of a value's number, ends up.
  struct Sum {
    int parameter, field, slot;
  };

  /// Throws `NotDifferentiable`.
  Adjoint(const CellFunction& cell, Activity its_activity, Readers its_readers);

  /// Whether any stage reads this slot.
  bool reads(int slot) const;
  /// The farthest that one reads on the wide grid.
  Triple radius() const;
  DType type_of(int slot) const { return types[slot - first_slot]; }

  // For the two functions below.
  int add_slot(DType type);
  /// What a sum has before a step's terms, if anything. Over several steps, a field that they
  /// replace starts again at each, but for its stored halo; the others go on.
  Readers::Sum start(StageWriter& writer, const CellFunction& cell, const Sum& sum) const;
  void finish(StageWriter& writer, const CellFunction& cell, const Sum& sum,
              Readers::Sum total) const;

  Activity activity;
  Readers readers;
  int first_slot;
  std::vector<DType> types;  // Of its own slots.
  std::vector<int> seeds;    // For each result, the slot of its cotangent, or -1.
  std::vector<Sum> sums;

  /// Stores what is the same at every step.
  std::optional<Stage> prepare;
  /// Steps the fields that the way back depends on. Without it, that needs no history.
  std::optional<Stage> onward;
  /// The same, with the feeds of `back` as its taps. Without it, `back` reads those fields.
  std::optional<Stage> replay;
  /// Together they go back by one step. One alone can take several in a pass.
  std::vector<Stage> back;
};

/// These fill in the stages, each in the file of its name. The first suits only short code without
/// loops, and says whether it did.
bool write_by_slopes(Adjoint& adjoint, const CellFunction& cell);
void write_by_shares(Adjoint& adjoint, const CellFunction& cell);

/// It leaves out a factor of 1.
ir::Expr product(ir::Expr a, ir::Expr b);
/// Their product, which is 0 for a cotangent of 0 whatever the slope is. With `has_gaps`, so it is
/// the other way round.
ir::Expr through_slope(ir::Expr cotangent, ir::Expr slope, bool has_gaps);

inline ir::Expr converted(ir::Expr value, DType type) {
  return value.type() == type ? value : value.cast(type);
}

}  // namespace lanewise::detail::grid
