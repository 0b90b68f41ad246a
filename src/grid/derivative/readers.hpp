// A stencil's reads, turned around: which cells read a given one, directly or through a boundary.
//
// With `u(-1)` and a clamp, cell 0 is read by cell 1 and also by itself. So its cotangent is
//
//   (i < n - 1 ? g(+1) : 0) + (i == 0 ? g(0) : 0)
//
// where `g` is each cell's cotangent for that read. This is a stencil again, and needs no atomics.
// The cells of a stored halo are read too, so it runs on a *wide* grid that has them as its own.
#pragma once

#include "grid/derivative/cell.hpp"

namespace lanewise::detail::grid {

class Readers {
 public:
  /// `grids` has the layout of each field among the parameters, and ends with a target's.
  Readers(const Recipe& recipe, const Activity& activity, std::span<const GridLayout* const> grids);

  using Sum = std::optional<ir::Expr>;
  using Term = std::function<ir::Expr(const Triple& distance)>;
  /// Adds `term` for each cell whose read of `input` gives this one.
  Sum add(StageWriter& writer, Sum sum, const CellFunction::Input& input, const Term& term) const;
  /// Adds `term` where the cell belongs to a halo.
  Sum add_in_halo(StageWriter& writer, Sum sum, ir::Expr term) const;

  /// Tells apart those that would give other code, for one stencil and one activity.
  std::string key() const;

  /// The cells that the wide grid has beyond each end.
  Triple inset{};
  /// The axes on which it is periodic.
  std::array<bool, 3> wraps{};

 private:
  /// Compares the position with a number, or with the size plus that number.
  struct Test {
    Op op;
    bool is_from_end;
    int place;
    bool is_inverted = false;
  };
  struct Reader {
    int distance;
    std::vector<Test> tests;
    bool negates = false;
  };

  std::vector<Reader> along(int axis, const Boundaries::Sides& sides, int offset) const;
  static ir::Expr holds(StageWriter& writer, int axis, const Test& test);

  std::vector<Edges> edges_;  // By parameter.
  /// The size of each axis that is shorter than a read, which then crosses both ends. Otherwise 0.
  Triple short_size_{};
};

}  // namespace lanewise::detail::grid
