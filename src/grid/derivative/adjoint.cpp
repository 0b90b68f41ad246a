#include "grid/derivative/adjoint.hpp"

#include <cmath>

#include "derive/slopes.hpp"
#include "ir/slope_marks.hpp"

namespace lanewise::detail::grid {

Adjoint::Adjoint(const CellFunction& cell, Activity its_activity, Readers its_readers)
    : activity(std::move(its_activity)),
      readers(std::move(its_readers)),
      first_slot(cell.slot_count()) {
  for (int k = 0; k < cell.result_count(); ++k) {
    seeds.push_back(activity.results[k] ? add_slot(derive::change_type(cell.recipe.results[k]))
                                        : -1);
    if (cell.iterates && activity.results[k]) sums.push_back({cell.destination(k), 0, seeds[k]});
  }
  const std::vector<bool> wanted = cell.wanted(activity);
  for (std::size_t k = 0; k < wanted.size(); ++k) {
    const CellFunction::Input& input = cell.inputs[k];
    const auto is_its = [&](const Sum& sum) {
      return sum.parameter == input.parameter && sum.field == input.field;
    };
    if (wanted[k] && std::ranges::none_of(sums, is_its))
      sums.push_back({input.parameter, input.field, add_slot(derive::change_type(input.type))});
  }
  const std::size_t own = types.size();
  if (write_by_slopes(*this, cell)) return;
  types.resize(own);
  prepare = onward = replay = std::nullopt;
  back.clear();
  write_by_shares(*this, cell);
}

int Adjoint::add_slot(DType type) {
  types.push_back(type);
  return first_slot + static_cast<int>(types.size()) - 1;
}

bool Adjoint::reads(int slot) const {
  return (prepare && prepare->reads(slot)) || (onward && onward->reads(slot)) ||
         (replay && replay->reads(slot)) ||
         std::ranges::any_of(back, [&](const Stage& stage) { return stage.reads(slot); });
}

Triple Adjoint::radius() const {
  Triple farthest{};
  for (const Stage& stage : back) {
    for (const int axis : axes) {
      if (stage.is_wide())
        farthest[axis] = std::max(farthest[axis], stage.stencil->recipe.widest[axis]);
    }
  }
  return farthest;
}

Readers::Sum Adjoint::start(StageWriter& writer, const CellFunction& cell, const Sum& sum) const {
  if (!cell.iterates || cell.varies(sum.parameter)) return std::nullopt;
  return writer.read(sum.slot, type_of(sum.slot));
}

void Adjoint::finish(StageWriter& writer, const CellFunction& cell, const Sum& sum,
                     Readers::Sum total) const {
  using Kind = StageWriter::Kind;
  const DType type = type_of(sum.slot);
  const bool varies = cell.varies(sum.parameter);
  if (varies && cell.recipe.radius[sum.parameter] != Triple{})
    total = readers.add_in_halo(writer, total, writer.read(sum.slot, type));
  writer.write(sum.slot, total ? *total : writer.out.constant(type, 0),
               varies          ? Kind::state
               : cell.iterates ? Kind::sum
                               : Kind::plain);
}

ir::Expr product(ir::Expr a, ir::Expr b) {
  const auto is_one = [](ir::Expr value) {
    return value.builder->program().is_constant(value, convert(Number(1), value.type()));
  };
  return is_one(a) ? b : is_one(b) ? a : a * b;
}

// The derivative by a factor of 0 is not 0, so it is taken from a form that replaces only a NaN.
ir::Expr through_slope(ir::Expr cotangent, ir::Expr slope, bool has_gaps) {
  ir::Builder& out = *slope.builder;
  const ir::Expr plain = product(cotangent, slope);
  const ir::Instr& factor = out.program()[slope];
  const double number = factor.op == Op::constant ? to_double({factor.type, factor.bits}) : 0;
  if (std::isfinite(number) && number != 0) return plain;
  const ir::Expr is_gap = has_gaps ? (cotangent == 0) | (slope == 0) : cotangent == 0;
  const ir::Expr exact = out.select(is_nan(plain) & is_gap, plain.like(0), plain);
  return has_gaps ? exact : ir::with_slope_of(out.select(is_gap, plain.like(0), plain), exact);
}

}  // namespace lanewise::detail::grid
