// `min` and `max` of floats keep a NaN, and of two zeros they give the second. That takes two
// comparisons and a choice. From sm_80 one instruction does it, but for the sign of a zero, so it
// serves wherever that sign cannot show, as in the test of a ray against a box:
//
//   max(a, b) <= min(c, d) * 2
#include "passes/passes.hpp"

namespace lanewise::detail::passes {
namespace {

bool is_extremum(const Instr& instr) {
  return (instr.op == Op::min || instr.op == Op::max) && is_float(instr.type);
}

/// For each value, whether a result could depend on the sign of its zero or the bits of its NaN.
std::vector<bool> find_shown_signs(const Program& program) {
  Block all;
  program.walk(program.body, [&](Value value, const Instr&) { all.push_back(value); });
  std::vector<bool> shows(program.instrs.size());
  for (auto value = all.rbegin(); value != all.rend(); ++value) {
    const Instr& instr = program[*value];
    const auto is = [&](auto... ops) { return ((instr.op == ops) || ...); };
    const bool hides = is(Op::lt, Op::le, Op::eq, Op::ne, Op::is_nan);
    const bool passes_on = is_float(instr.type) && is(Op::min, Op::max, Op::add, Op::sub, Op::mul,
                                                      Op::fma, Op::neg, Op::abs, Op::select);
    if (hides || (passes_on && !shows[*value])) continue;
    for (const Value operand : instr.args) shows[operand] = true;
  }
  return shows;
}

}  // namespace

Program define_extrema(const Program& program, const Context& context) {
  Program marked = program;
  const bool has_instruction = context.target.has_ampere_units();
  if (has_instruction) {
    const std::vector<bool> shows = find_shown_signs(program);
    for (std::size_t k = 0; k < shows.size(); ++k) {
      if (is_extremum(program.instrs[k]) && !shows[k]) marked.instrs[k].bits = 1;
    }
  }
  return expand_each(marked, [&](ir::Builder& out, const Instr& instr) -> Value {
    if (!is_extremum(instr) || (instr.bits == 1 && instr.type == float32 && has_instruction))
      return ir::no_value;
    const Expr a = out.at(instr.args[0]);
    const Expr b = out.at(instr.args[1]);
    return out.select((instr.op == Op::min ? a < b : b < a) | is_nan(a), a, b);
  });
}

}  // namespace lanewise::detail::passes
