// What each boundary puts beyond the edge of an axis. `at`, `sample`, the grids' halos and the
// stencils' fused steps all take it from here.
//
// | Kind     | Position -2 of `a b c` copies | Its value                      |
// | stored   | Itself                        | As it is                       |
// | periodic | b                             | As it is                       |
// | clamp    | a                             | As it is                       |
// | mirror   | b, in a reflection            | Times the sign, if reflected   |
// | constant | Nothing                       | The constant                   |
#pragma once

#include "ir/builder.hpp"
#include "lanewise/lang/boundary.hpp"

namespace lanewise::detail {

/// The position that is copied by one which lies outside by at most `size`, for host integers and
/// a kernel's alike. `side` is 0 before the axis and 1 after it. A constant copies nothing, and
/// gives the nearest position, which is safe to read.
template <class Int>
Int near_source(const BoundaryRule& rule, int side, Int position, Int size, Int zero) {
  using Kind = BoundaryRule::Kind;
  if (rule.kind == Kind::stored) return position;
  if (rule.kind == Kind::clamp || rule.kind == Kind::constant) return side == 0 ? zero : size - 1;
  const Int wrapped = side == 0 ? position + size : position - size;
  return rule.kind == Kind::periodic ? wrapped : size - 1 - wrapped;
}

/// Whether a reflection changes the sign.
bool is_negating(const BoundaryRule& rule);

/// Where a position beyond an edge takes its value from.
struct Crossing {
  ir::Expr source;
  ir::Expr is_reflected;
};

/// For any distance. `is_near` promises that it is at most `size`, which saves the divisions.
Crossing cross_edge(const BoundaryRule& rule, int side, ir::Expr position, ir::Expr size,
                    bool is_near = false);

/// The value beyond the edge, given the one at the crossing's source.
ir::Expr value_beyond(const BoundaryRule& rule, const Crossing& crossing, ir::Expr at_source);

}  // namespace lanewise::detail
