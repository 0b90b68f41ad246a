#include "derive/tile_models.hpp"

#include <limits>

#include "derive/tile_changes.hpp"
#include "ir/slope_marks.hpp"
#include "passes/rewriter.hpp"

namespace lanewise::detail::derive {
namespace {

/// Each element's row, for axis 0, or its column.
Expr positions_in(ir::Builder& out, Sides sides, int axis) {
  const Expr columns =
      out.emit({.op = Op::tile_column, .type = int32, .axis = Sides{1, sides[axis]}.code()});
  return axis == 0 ? turned(columns) : columns;
}

Expr combine_like(const Instr& reduction, Op op, Expr value) {
  return reduced(op, value, Sides::of(reduction), reduction.field);
}

/// The elements that hold a least or greatest value share its slope equally.
Value model_extreme(ir::Builder& out, const Instr& reduction) {
  const Expr value = out.at(reduction.args[0]);
  const Expr extreme = out.emit(reduction);
  const Expr holds = value == extreme;
  const Expr count = combine_like(reduction, Op::add, holds.cast(value.type()));
  const Expr total = combine_like(reduction, Op::add, out.select(holds, value, value.like(0)));
  return with_slope_of(extreme, total / count);
}

/// Dividing by a factor is quick, but needs products that are normal numbers. Where one is not, as
/// with a zero among its factors, those are taken one by one.
Value model_product(ir::Builder& out, const Instr& reduction) {
  const Sides sides = Sides::of(reduction);
  const int axis = reduction.field;
  const Expr value = out.at(reduction.args[0]);
  const Expr product = out.emit(reduction);
  const Expr size = out.apply(Op::abs, {product});
  const double least = value.type() == float32 ? std::numeric_limits<float>::min()
                                               : std::numeric_limits<double>::min();
  const Expr is_normal =
      (size >= size.like(least)) & (size < size.like(std::numeric_limits<double>::infinity()));
  Sides kept = sides;
  kept[axis] = 1;
  const Expr model = out.variable(value.like(1));
  out.if_(
      reduced(Op::min, is_normal.cast(int32), kept, 1 - axis) != 0,
      [&] {
        const Expr logs = out.apply(Op::log, {value / ir::without_slope(value)});
        const Expr one = out.apply(Op::exp, {combine_like(reduction, Op::add, logs)});
        out.set(model, ir::without_slope(product) * one);
      },
      [&] {
        const Expr count = out.constant(int32, sides[axis]);
        out.for_(count.like(0), count, [&](Expr k) {
          const Expr only = out.select(positions_in(out, sides, axis) == k, value, value.like(0));
          out.set(model, out.get(model) * combine_like(reduction, Op::add, only));
        });
      });
  return with_slope_of(product, out.get(model));
}

Value test_inside(ir::Builder& out, const Instr& instr) {
  const Sides sides = Sides::of(instr);
  const auto rank = static_cast<int>(instr.args.size());
  Expr is_inside = out.boolean(true);
  for (int axis = 0; axis < rank; ++axis) {
    const int side = sides.on_axis(axis, rank);
    const Expr index = as_unsigned(out.at(instr.args[axis]));
    const DType type = size_of(index.type()) == 8 ? int64 : int32;
    const Expr size = as_unsigned(out.query(Op::shape, type, axis, instr.array));
    is_inside = is_inside & (index < (size + (side - 1)) / side);
    if (side == 1) continue;
    const Expr left = min(size - index * side, size.like(side)).cast(int32);
    is_inside = is_inside & (positions_in(out, sides, axis + 2 - rank) < left);
  }
  return is_inside;
}

Value expand(ir::Builder& out, const Instr& instr) {
  if (instr.op == Op::tile_inside) return test_inside(out, instr);
  const auto combine = static_cast<Op>(instr.bits);
  if (instr.op != Op::tile_reduce || !is_float(instr.type) || combine == Op::add) return no_value;
  return combine == Op::mul ? model_product(out, instr) : model_extreme(out, instr);
}

}  // namespace

Program model_tiles(const Program& program) { return passes::expand_each(program, expand); }

}  // namespace lanewise::detail::derive
