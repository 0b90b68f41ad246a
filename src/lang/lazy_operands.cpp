// C++ evaluates every operand of an overloaded `&&` or `||`, and of `select`. The operands of the
// first two are evaluated from left to right, so what the right one has recorded can be moved into
// a branch. A function's are evaluated in either order, so a side effect in an arm is refused.
#include "lang/lazy_operands.hpp"

#include <algorithm>
#include <functional>
#include <set>
#include <span>

#include "lang/recorder.hpp"

namespace lanewise::detail {
namespace {

using ir::Instr;

bool is_collective(const Instr& instr) {
  return instr.op == Op::barrier || ir::is_subgroup(instr.op);
}

/// The first instruction from `begin` on that `value` is computed from.
std::size_t start_of(const ir::Program& program, ir::Value value, std::size_t begin) {
  std::set<ir::Value> pending{value};
  std::size_t first = program.instrs.size();
  while (!pending.empty() && *pending.rbegin() >= begin) {
    first = pending.extract(std::prev(pending.end())).value();
    pending.insert(program.instrs[first].args.begin(), program.instrs[first].args.end());
  }
  return first;
}

}  // namespace

const Instr* find_side_effect(const ir::Program& program, std::size_t begin) {
  std::set<int> own_arrays;
  bool has_loop = false;
  std::set<ir::Value> seen;
  // What is made from `start` on belongs to the operand, or to a function that it calls.
  const std::function<bool(const Instr&, std::size_t)> outlasts = [&](const Instr& instr,
                                                                      std::size_t start) {
    if (instr.op == Op::call) {
      const ir::Value function = instr.args[0];
      return function < start && seen.insert(function).second &&
             program.any_of(
                 function, [&](const Instr& inner) { return outlasts(inner, function); });
    }
    if (instr.op == Op::declare) own_arrays.insert(instr.array);
    has_loop = has_loop || ir::is_loop(instr.op);
    const bool only_reads = instr.op == Op::atomic && instr.bits == static_cast<Bits>(Atomic::load);
    const bool writes =
        ir::is_memory_write(instr.op) && !only_reads && !own_arrays.contains(instr.array);
    const bool jumps = ir::is_jump(instr.op) && (instr.op == Op::return_ || !has_loop);
    return writes || jumps || instr.op == Op::check || instr.op == Op::print ||
           (instr.op == Op::set && instr.args[0] < start);
  };
  for (const Instr& instr : std::span(program.instrs).subspan(begin)) {
    if (outlasts(instr, begin)) return &instr;
  }
  return nullptr;
}

bool only_computes(const ir::Program& program, std::size_t begin) {
  std::set<ir::Value> seen;
  const std::function<bool(const Instr&)> does_more = [&](const Instr& instr) {
    if (instr.op == Op::call)
      return seen.insert(instr.args[0]).second && program.any_of(instr.args[0], does_more);
    return (ir::acts(instr.op) && instr.op != Op::function && instr.op != Op::yield) ||
           is_collective(instr);
  };
  return std::ranges::none_of(std::span(program.instrs).subspan(begin), does_more);
}

Moment::Moment()
    : instructions(
          static_cast<std::uint32_t>(Recorder::current().builder.program().instrs.size())) {}

Handle short_circuit(Op op, const Operand& left, Moment left_done, const Operand& right,
                     Location where) {
  Recorder& recorder = Recorder::current();
  ir::Builder& out = recorder.builder;
  const ir::Program& program = out.program();
  const std::size_t begin = left_done.instructions;
  // Every lane must reach a group's operations, so they stay outside unless more depends on it.
  const bool gathers =
      std::ranges::any_of(std::span(program.instrs).subspan(begin), [&](const Instr& instr) {
        return instr.op == Op::call ? program.functions_with(is_collective)[instr.args[0]]
                                    : is_collective(instr);
      });
  if (only_computes(program, begin) || (gathers && find_side_effect(program, begin) == nullptr))
    return apply(op, bool_, left, right);

  const ir::Block operand = recorder.take_since(begin);
  const ir::Expr decided = recorder.read(left, bool_);
  const ir::Value other = out.variable(decided);
  const ir::Value branch =
      out.emit({.op = Op::if_, .args = {decided}, .site = recorder.site(where)});
  recorder.open_with(branch, op == Op::logical_or, operand);
  out.set(other, recorder.read(right, bool_));
  recorder.close();
  return recorder.hold(out.apply(op, {decided, out.get(other)}));  // So that proofs see `left`.
}

void require_pure_arms(const Operand& condition, Moment condition_done, Moment last,
                       Location where) {
  Recorder& recorder = Recorder::current();
  const ir::Program& program = recorder.builder.program();
  const std::size_t begin = std::min(condition_done.instructions, last.instructions);
  const Instr* effect = find_side_effect(program, begin);
  if (effect == nullptr) return;
  // From right to left, the arms end where the condition starts.
  if (last.instructions < condition_done.instructions && !condition.is_literal() &&
      effect >= program.instrs.data() + start_of(program, condition.handle.variable, begin))
    return;
  recorder.fail(recorder.site(where),
                "an arm of lw::select has a side effect, which would happen in every lane.",
                "use lw::if_, or put the statement before the select.");
}

}  // namespace lanewise::detail
