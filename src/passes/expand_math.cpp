#include <map>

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
  std::map<std::pair<Op, DType>, Value> functions;
  const Program expanded = expand_each(program, [&](ir::Builder& out, const Instr& instr) -> Value {
    const Op op = function_of(instr);
    if (!ir::is_math(op)) return ir::no_value;
    const DType type = is_half(instr.type) ? float32 : instr.type;
    const auto [entry, is_new] = functions.try_emplace({op, type});
    if (is_new) {
      entry->second = out.function(std::vector(instr.args.size(), type), [&](const auto& given) {
        const Value result = math::expand(out, op, Block(given.begin(), given.end()));
        // Their branches are for huge arguments.
        for (const Value each : out.current_block()) {
          if (out.program()[each].op == Op::if_) out.program().instrs[each].bits = 1;
        }
        return Block{result};
      });
    }
    Block operands = instr.args;
    for (Value& operand : operands) operand = out.at(operand).cast(type);
    return out.call(entry->second, operands)[0].cast(instr.type);
  });
  // The functions are fresh from the recorder, but their products must stay as they are.
  return guard_loads(remove_dead_code(expanded));
}

}  // namespace lanewise::detail::passes
