#include "ir/joins.hpp"

namespace lanewise::detail::ir {

Joins::Joins(const Program& program)
    : program_(program), first_(program.instrs.size(), no_value), target_(first_) {
  survey(program.body, no_value, no_value);
}

std::span<const Value> Joins::inputs(Value node) const {
  if (is_join(node)) return (*this)[node].sources;
  const Instr& instr = program_[node];
  if (instr.op == Op::argument || instr.op == Op::result) return {&first_[node], 1};
  return std::span(instr.args).first(instr.first_passed());
}

void Joins::survey(const Block& block, Value parent, Value loop) {
  const auto first_result = [&](Value owner) {
    return first_[owner] + (program_[owner].op == Op::function ? program_[owner].axis : 0);
  };
  for (const Value value : block) {
    const Instr& instr = program_[value];
    Value& first = first_[value];
    if (has(instr.op, trait::nests)) {
      first = static_cast<Value>(size());
      const int arguments = instr.op == Op::function ? instr.axis : 0;
      joins_.resize(joins_.size() + arguments + instr.result_count(), {value});
    } else if (has(instr.op, trait::passes)) {
      target_[value] = instr.op == Op::yield ? parent : loop;
      first = first_result(target_[value]);
    } else if (instr.op == Op::call) {
      first = first_[instr.args[0]];
    } else if (instr.op == Op::argument) {
      first = first_[instr.args[0]] + instr.bits;
      at(first).argument = value;
      at(first).type = instr.type;
    } else if (instr.op == Op::result) {
      const Instr& owner = program_[instr.args[0]];
      first = first_result(owner.op == Op::call ? owner.args[0] : instr.args[0]) + instr.bits;
      at(first).result = value;
      at(first).type = instr.type;
    }
    for (int k = 0; k < instr.passed_count(); ++k) {
      const Value source = instr.args[instr.first_passed() + k];
      at(first + k).sources.push_back(source);
      at(first + k).type = program_[source].type;
    }
    survey(instr.body, value, is_loop(instr.op) ? value : loop);
    survey(instr.else_body, value, loop);
  }
}

}  // namespace lanewise::detail::ir
