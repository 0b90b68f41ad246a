#include "ir/evaluate.hpp"
#include "passes/passes.hpp"

namespace lanewise::detail::passes {
namespace {

/// Leaves the old value in the variable `old`.
void emit_exchange_loop(ir::Builder& out, const Instr& instr, Value old) {
  const Value offset = instr.args[0];
  const Value operand = instr.args[2];
  out.set(old, out.update(Atomic::load, instr.array, offset, operand, operand, instr.field));
  out.loop([&] {
    const Expr seen = out.get(old);
    const Expr pattern = as_unsigned(seen);
    const Expr wanted =
        out.apply(ir::combining_op(static_cast<Atomic>(instr.bits)), {seen, operand});
    out.break_if(as_unsigned(wanted) == pattern);
    const Expr found =
        out.update(Atomic::compare_exchange, instr.array, offset, wanted, seen, instr.field);
    out.set(old, found);
    out.break_if(as_unsigned(found) == pattern);
  });
}

}  // namespace

Program expand_atomics(const Program& program, const Context& context) {
  if (!program.contains(Op::update)) return program;
  return expand_each(program, [&](ir::Builder& out, const Instr& instr) -> Value {
    const auto kind = static_cast<Atomic>(instr.bits);
    if (instr.op != Op::update || !is_float(instr.type) || kind < Atomic::add) return ir::no_value;
    const bool native = kind == Atomic::add && context.target.float_atomic_add;
    if (native && instr.type == float64) return ir::no_value;
    const Expr operand = out.at(instr.args[2]);
    const Expr old = out.variable(operand.like(0));
    out.if_(instr.args[1], [&] {
      if (!native) return emit_exchange_loop(out, instr, old);
      // Beside a value of 2^-100 or more, a subnormal is lost anyway, and no sum is subnormal.
      const Expr limit = operand.like(0x1p-100);
      out.if_(
          out.apply(Op::abs, {operand}) < limit, [&] { emit_exchange_loop(out, instr, old); },
          [&] {
            out.set(old,
                    out.update(kind, instr.array, instr.args[0], operand, operand, instr.field));
          });
    });
    return out.get(old);
  });
}

}  // namespace lanewise::detail::passes
