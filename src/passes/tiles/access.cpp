#include "passes/tiles/access.hpp"

namespace lanewise::detail::passes {

TileAccess::TileAccess(ir::Builder& out, const Context& context, Instr its_instr, Value wanted)
    : instr(std::move(its_instr)),
      facts(context.facts.parameters[instr.array].tiles),
      out_(out),
      context_(context),
      rank_(out.program().arrays[instr.array].rank),
      exists_(wanted != ir::no_value ? out.at(wanted) : out.boolean(true)),
      start_(out.constant(context.index_type(), 0)) {
  const DType type = context.index_type();
  const bool checks = out.program().bounds != Bounds::unchecked || context.target.passes == 0;
  // The proofs are of accesses that happen, and one that only asks may have none.
  const unsigned proved = instr.op != Op::tile_inside ? context.facts.proved[instr.site] : 0;
  for (int k = 0; k < 2; ++k) {
    left_[k] = out.constant(int32, sides[k]);
    strides_[k] = start_;
  }
  for (int axis = 0; axis < rank_; ++axis) {
    const int k = axis + 2 - rank_;
    const int side = sides.on_axis(axis, rank_);
    const Expr index = out.at(instr.args[axis]);
    const Expr size = out.query(Op::shape, type, axis, instr.array);
    if (checks && (proved >> axis & 1) == 0) {
      const DType common = size_of(index.type()) == 8 || type == int64 ? uint64 : uint32;
      exists_ = exists_ & (index.cast(common) < (size.cast(common) + (side - 1)) / side);
    }
    corner_.push_back(index.cast(type) * side);
    const Expr stride =
        k >= 0 && k == facts.fast ? size.like(1) : out.query(Op::stride, type, axis, instr.array);
    start_ = start_ + corner_[axis] * stride;
    if (k < 0) continue;
    strides_[k] = stride;
    left_[k] = min(size - corner_[axis], size.like(side)).cast(int32);
  }
}

void TileAccess::report() const {
  const Bounds bounds = out_.program().bounds;
  if (bounds == Bounds::quiet || (bounds == Bounds::unchecked && context_.target.passes != 0))
    return;
  Block operands{~exists_};
  for (int axis = 0; axis < out_.program().rank; ++axis)
    operands.push_back(out_.query(Op::group_index, context_.index_type(), axis));
  operands.insert(operands.end(), instr.args.begin(), instr.args.begin() + rank_);
  out_.emit({.op = Op::fault, .args = std::move(operands), .site = instr.site});
}

Expr TileAccess::holds(int axis, Expr position) const {
  return facts.is_whole[axis] || sides[axis] == 1 ? exists_ : exists_ & (position < left_[axis]);
}

Expr TileAccess::distance(int axis, Expr count) const {
  const Expr wide = start_.type() == int32
                        ? count
                        : out_.emit({.op = Op::index_cast, .type = int64, .args = {count}});
  return wide * strides_[axis];
}

Expr TileAccess::perform(Expr offset, Expr enabled, Value operand) const {
  Instr lowered = instr;
  lowered.op = instr.op == Op::load ? Op::read : instr.op == Op::store ? Op::write : Op::update;
  lowered.axis = 0;
  lowered.args = {offset, enabled};
  lowered.args.insert(lowered.args.end(), instr.args.size() - rank_, operand);
  return out_.emit(std::move(lowered));
}

Expr TileAccess::perform_checked(Expr row, Expr column, Value operand) const {
  Instr single = instr;
  single.axis = 0;
  std::fill(single.args.begin() + rank_, single.args.end(), operand);
  for (int axis = 0; axis < rank_; ++axis) {
    const Expr within = axis == rank_ - 1 ? column : axis == rank_ - 2 ? row : row.like(0);
    single.args[axis] = corner_[axis] + within.cast(start_.type());
  }
  const Held result(out_, {instr.type});
  out_.if_(holds(row, column), [&] {
    const Value done = out_.emit(single);
    if (instr.op == Op::load) result.set({done});
  });
  return out_.at(result.get()[0]);
}

}  // namespace lanewise::detail::passes
