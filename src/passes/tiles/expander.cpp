#include "passes/tiles/expander.hpp"

namespace lanewise::detail::passes {

Expander::Expander(const TileSides& its_sides, const Context& its_context, int its_threads)
    : Rewriter(its_sides.program),
      sides(its_sides),
      context(its_context),
      threads(its_threads),
      variables_(joins.size()) {
  out.program().group[in.rank - 1] = threads;
  out.program().cooperative = true;
  thread = context.target.placement == Placement::native && threads > 1
               ? out.query(Op::subgroup_lane, int32)
               : out.query(Op::local_index, int32, in.rank - 1);
}

void Expander::rewrite_body() { expand_block(ir::no_value, in.body); }

Value Expander::rewrite(Value value, const Instr& instr) {
  if (ir::has(instr.op, ir::trait::nests) || ir::has(instr.op, ir::trait::passes)) {
    pass_on(value, instr);
    if (ir::has(instr.op, ir::trait::nests)) expand_statement(value, instr);
    if (ir::is_jump(instr.op)) out.apply(instr.op, {});
    return ir::no_value;
  }
  const bool reads_join = instr.op == Op::argument || instr.op == Op::result;
  if (reads_join && !sides[value].is_tile()) return out.get(variables_[joins.read_by(value)]);
  const bool has_tiles =
      sides[value].is_tile() || ir::has(instr.op, ir::trait::tiled) || ir::is_tile_access(instr) ||
      (ir::has(instr.op, ir::trait::named) && sides[sides.cell_of(instr.array)].is_tile()) ||
      std::ranges::any_of(instr.args, [&](Value operand) { return sides[operand].is_tile(); });
  return has_tiles ? expand(value, instr) : expand_scalar(value, instr);
}

void Expander::pass_on(Value value, const Instr& instr) {
  for (int k = 0; ir::has(instr.op, ir::trait::nests) && k < instr.result_count(); ++k) {
    const Value join = joins.first_of(value) + k;
    if (sides[join].is_tile()) {
      declare(join);
    } else {
      variables_[join] = out.variable(out.constant(joins[join].type, 0));
    }
  }
  std::vector<Handover> tiles;
  for (int k = 0; k < instr.passed_count(); ++k) {
    const Value join = joins.fed_by(value) + k;
    const Value source = instr.args[instr.first_passed() + k];
    if (!sides[join].is_tile()) {
      out.set(variables_[join], new_value[source]);
    } else if (source != joins[join].argument) {
      tiles.push_back({join, source});
    }
  }
  hand_over(value, tiles);
}

void Expander::expand_statement(Value value, const Instr& instr) {
  Instr statement = translated(instr);
  statement.args.resize(instr.first_passed());
  statement.field = 0;
  const Value made = emit_for(value, std::move(statement));
  out.inside(made, false, [&] { expand_block(value, instr.body); });
  if (instr.op == Op::if_) out.inside(made, true, [&] { expand_block(value, instr.else_body); });
}

void Expander::expand_block(Value /*owner*/, const Block& block) { rewrite_block(block); }

Value Expander::expand_scalar(Value value, const Instr& instr) {
  switch (instr.op) {
    case Op::index: return out.query(Op::group_index, instr.type, instr.axis);
    case Op::lane_count: return out.query(Op::group_count, instr.type, instr.axis);
    case Op::local_index: return out.constant(instr.type, 0);
    case Op::group_size: return out.constant(instr.type, 1);
    default: break;
  }
  const bool is_seen = instr.op == Op::print ||
                       (ir::is_memory_write(instr.op) && in.arrays[instr.array].is_global());
  if (!is_seen || threads == 1) return copy(value, instr);
  if (uses[value] == 0) {
    out.if_(thread == 0, [&] { copy(value, instr); });
    return ir::no_value;
  }
  const Held old(out, {instr.type});
  out.if_(thread == 0, [&] { old.set({copy(value, instr)}); });
  return share(out.at(old.get()[0]));
}

Expr Expander::slot_of(const Instr& access) {
  const Shape& shape = in.arrays[access.array].shape;
  Expr slot = number(0);
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const Expr index = as_unsigned(arg(access, axis).cast(int32));
    slot = slot * shape[axis] + min(index, index.like(shape[axis] - 1)).cast(int32);
  }
  return slot;
}

int Expander::add_array(Role role, DType type, std::int64_t size) {
  return out.add_array({.name = "tiles",
                        .role = role,
                        .element = scalar_element(type),
                        .rank = 1,
                        .shape = size,
                        .restricted = true});
}

Program expand_tiles(const Program& program, const Context& context) {
  if (!program.tiled) return program;
  const TileSides sides(program);
  return remove_dead_code(context.target.placement == Placement::native
                              ? expand_in_memory(sides, context)
                              : expand_in_registers(sides, context));
}

}  // namespace lanewise::detail::passes
