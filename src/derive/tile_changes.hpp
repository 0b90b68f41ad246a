// The arithmetic on tangents and cotangents that are tiles. Like any tile, one may be smaller than
// the value that it belongs to, and then stands for its broadcast.
#pragma once

#include "derive/changes.hpp"
#include "ir/tiles.hpp"

namespace lanewise::detail::derive {

using ir::Sides;

Expr turned(Expr tile);
/// Combines a tile of these sides along one axis.
Expr reduced(Op op, Expr tile, Sides sides, int axis);
/// The transpose of a broadcast, which took a value of the sides `own` to `wide`.
Change sum_to(ir::Builder& out, Change change, Sides wide, Sides own);

/// `sum_of` for a value of these sides. A product that has them takes `a` as its total.
Change accumulate(ir::Builder& out, Change a, Change b, Sides sides);

/// What the tangent of a product's factor `position` adds to the result's. `other` is the other
/// factor.
Change push_factor(ir::Builder& out, const Instr& product, int position, Change change, Expr other);
/// The cotangent of that factor, from the result's.
Change pull_factor(ir::Builder& out, const Instr& product, int position, Change change, Expr other);

/// Whether an operation can have a finite value and a slope that is not, as `sqrt` has at 0.
bool has_pole(Op op);
/// A cotangent with 0 in place of what is not finite, wherever `is_idle` holds.
Change tamed(ir::Builder& out, Change change, Expr is_idle);
/// Where a product does not change with its factor `position`, since the other has only zeros.
Expr is_blank(const Instr& product, int position, Expr other);

/// About how much of a value one thread of a GPU holds.
std::int64_t bytes_in_thread(DType type, Sides sides);

}  // namespace lanewise::detail::derive
