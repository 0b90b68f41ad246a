#include "math/expand.hpp"
#include "passes/passes.hpp"

namespace lanewise::detail::passes {
namespace {

Op precise_form(Op op) {
  switch (op) {
    case Op::fast_exp2: return Op::exp2;
    case Op::fast_log2: return Op::log2;
    case Op::fast_sin: return Op::sin;
    case Op::fast_cos: return Op::cos;
    default: return op;
  }
}

}  // namespace

Program expand_math(const Program& program, const Context& context) {
  const auto function_of = [&](const Instr& instr) {
    return context.target.fast_transcendentals ? instr.op : precise_form(instr.op);
  };
  if (!program.any_of(program.body,
                      [&](const Instr& instr) { return ir::is_math(function_of(instr)); }))
    return program;
  const Program expanded = expand_each(program, [&](ir::Builder& out, const Instr& instr) -> Value {
    if (!ir::is_math(function_of(instr))) return ir::no_value;
    std::vector<Value> operands = instr.args;
    for (Value& operand : operands)
      operand = out.at(operand).cast(is_half(instr.type) ? float32 : instr.type);
    return out.at(math::expand(out, function_of(instr), operands)).cast(instr.type);
  });
  // The functions are fresh from the recorder, but their products must stay as they are.
  return guard_loads(remove_dead_code(forward_variables(expanded)));
}

}  // namespace lanewise::detail::passes
