#include "passes/rewriter.hpp"

namespace lanewise::detail::passes {

Rewriter::Rewriter(const Program& source)
    : in(source), out(source), new_value(source.instrs.size(), ir::no_value) {
  out.program().instrs.reserve(source.instrs.size());
}

Program Rewriter::run() {
  rewrite_body();
  return out.finish();
}

void Rewriter::rewrite_block(const Block& block) {
  for (const Value value : block) {
    if (out.program().ends_in_jump(out.current_block())) return;  // The rest cannot be reached.
    visit(value);
  }
}

void Rewriter::visit(Value value) {
  out.set_site(in[value].site);
  new_value[value] = rewrite(value, in[value]);
}

Instr Rewriter::translated(const Instr& instr) const {
  Instr result{instr.op,    instr.type, instr.args, instr.array,
               instr.field, instr.axis, instr.bits, instr.site};
  for (Value& operand : result.args) operand = new_value[operand];
  return result;
}

Value Rewriter::copy(Value value, const Instr& instr) {
  const Value result = out.emit(translated(instr));
  new_value[value] = result;  // The body of a `for_` uses it.
  if (!instr.body.empty()) out.inside(result, false, [&] { rewrite_block(instr.body); });
  if (!instr.else_body.empty()) out.inside(result, true, [&] { rewrite_block(instr.else_body); });
  return result;
}

}  // namespace lanewise::detail::passes
