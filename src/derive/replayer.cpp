#include "derive/replayer.hpp"

namespace lanewise::detail::derive {

Replayer::Replayer(const Slices& its_slices, Draft& its_draft)
    : slices(its_slices),
      draft(its_draft),
      values(joins.size(), no_value),
      iterations(in.instrs.size(), no_value) {}

Instr Replayer::translated(const Instr& instr) const {
  Instr result{instr.op,    instr.type, instr.args, instr.array,
               instr.field, instr.axis, instr.bits, instr.site};
  for (Value& operand : result.args) operand = values[operand];
  return result;
}

Block Replayer::joins_in(Value owner, const Slice& slice) const {
  Block found;
  for (int k = 0; k < in[owner].result_count(); ++k) {
    if (slice.contains(joins.first_of(owner) + k)) found.push_back(joins.first_of(owner) + k);
  }
  return found;
}

DType Replayer::count_type(Value loop) const {
  return in[loop].op == Op::for_ && size_of(in[loop].type) == 8 ? int64 : int32;
}

void Replayer::replay(const Block& block, const Slice& slice, bool is_outermost) {
  for (const Value value : block) {
    if (!slice.contains(value)) continue;
    const Instr& instr = in[value];
    out.set_site(instr.site);
    if (ir::is_loop(instr.op)) {
      replay_loop(value, slice, is_outermost);
    } else if (instr.op == Op::if_) {
      for (const Value join : joins_in(value, slice))
        values[join] = out.variable(out.constant(joins[join].type, 0));
      const Value branch =
          out.emit({.op = Op::if_, .args = {values[instr.args[0]]}, .bits = instr.bits});
      for (const bool is_else : {false, true}) {
        out.inside(branch, is_else, [&] {
          replay(is_else ? instr.else_body : instr.body, slice);
          pass_on(is_else ? instr.else_body : instr.body, slice);
        });
      }
    } else if (instr.op == Op::argument || instr.op == Op::result) {
      values[value] = out.get(values[joins.read_by(value)]);
    } else {
      values[value] = replay_single(value);
    }
  }
}

void Replayer::pass_on(const Block& block, const Slice& slice) {
  const std::span<const Value> yielded = in.yielded(block);
  for (std::size_t k = 0; k < yielded.size(); ++k) {
    const Value join = joins.fed_by(block.back()) + static_cast<Value>(k);
    if (slice.contains(join)) out.set(values[join], values[yielded[k]]);
  }
}

Expr Replayer::run_loop(Value loop, const Slice& slice, const std::function<void()>& body) {
  const Instr& instr = in[loop];
  for (const Value join : joins_in(loop, slice))
    values[join] = out.variable(values[joins[join].sources[0]]);
  const Expr count = out.variable(out.constant(count_type(loop), 0));
  Instr statement = translated(instr);
  statement.args.resize(instr.first_passed());
  values[loop] = out.emit(std::move(statement));
  out.inside(values[loop], false, [&] {
    iterations[loop] = out.get(count);
    body();
    pass_on(instr.body, slice);
    out.set(count, out.at(iterations[loop]) + 1);
    if (const Value exit = exit_of(in, loop); exit != no_value)
      out.break_if(values[in[exit].args[0]]);
  });
  return out.get(count);
}

void Replayer::enter(Value loop, Expr iteration) {
  const Instr& instr = in[loop];
  iterations[loop] = iteration;
  if (instr.op == Op::for_)
    values[loop] = primal(instr.args[0]) + iteration.cast(instr.type) * primal(instr.args[2]);
}

}  // namespace lanewise::detail::derive
