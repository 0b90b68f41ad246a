#include "codegen/llvm/patterns.hpp"

#include <algorithm>
#include <numeric>

#include "ir/evaluate.hpp"

namespace lanewise::detail::llvm_ir {

Patterns find_patterns(const ir::Program& program, int lanes) {
  Patterns known;
  if (!program.contains(Op::shuffle)) return known;
  const auto is_known = [&](ir::Value value) { return known.contains(value); };
  program.walk(program.body, [&](ir::Value value, const ir::Instr& instr) {
    if (is_float(instr.type)) return;
    if (instr.op == Op::constant) known[value].assign(lanes, instr.bits);
    if (instr.op == Op::subgroup_lane) {
      Pattern& numbers = known[value] = Pattern(lanes);
      std::iota(numbers.begin(), numbers.end(), 0);
    }
    if (!ir::is_arithmetic(instr.op) || !std::ranges::all_of(instr.args, is_known)) return;
    Pattern& results = known[value];
    for (int lane = 0; lane < lanes; ++lane) {
      const auto operand = [&](std::size_t k) {
        return k < instr.args.size() ? known.at(instr.args[k])[lane] : 0;
      };
      results.push_back(ir::evaluate(instr.op, program[instr.args[0]].type, instr.type, operand(0),
                                     operand(1), operand(2)));
    }
  });
  return known;
}

}  // namespace lanewise::detail::llvm_ir
