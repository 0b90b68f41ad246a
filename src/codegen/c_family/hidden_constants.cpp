#include "codegen/c_family/hidden_constants.hpp"

#include <fmt/core.h>

#include <cmath>

#include "codegen/c_family/expressions.hpp"

namespace lanewise::detail::c_family {
namespace {

bool orders(const ir::Instr& instr) { return instr.op == Op::lt || instr.op == Op::le; }

}  // namespace

HiddenConstants::HiddenConstants(const ir::Program& program, const ir::Joins& joins)
    : program_(program), joins_(joins), compared_(joins.size()) {
  std::vector<ir::Value> pending;
  program.walk(program.body, [&](ir::Value, const ir::Instr& instr) {
    if (orders(instr)) pending.insert(pending.end(), instr.args.begin(), instr.args.end());
  });
  while (!pending.empty()) {
    const ir::Value node = pending.back();
    pending.pop_back();
    const bool passes =
        joins.is_join(node) || program[node].op == Op::argument || program[node].op == Op::result;
    if (!passes || compared_[node]) continue;
    compared_[node] = true;
    for (const ir::Value input : joins.inputs(node)) pending.push_back(input);
  }
}

bool HiddenConstants::include(ir::Value user, std::size_t position) const {
  const ir::Instr& instr = program_[user];
  const ir::Instr& operand = program_[instr.args[position]];
  if (operand.op != Op::constant || is_half(operand.type)) return false;
  const double value = to_double({operand.type, operand.bits});
  const int passed = static_cast<int>(position) - instr.first_passed();
  if (is_float(operand.type))
    return value == 0 &&
           (orders(instr) || (passed >= 0 && compared_[joins_.fed_by(user) + passed]));
  const DType type = program_[instr.args[0]].type;
  if (!is_integer(type) || !is_signed(type)) return false;
  return orders(instr) ? std::abs(value) <= 1
                       : instr.op == Op::shr && position == 1 && value == bits_of(type) - 1;
}

std::string hidden_literal(DType type, Bits bits) {
  const std::string word = fmt::format(
      "lw_word({:#x}u)", static_cast<std::uint32_t>(type == float64 ? bits >> 32 : bits));
  if (type == float32) return reinterpret(word, uint32, type);
  if (type == float64) return reinterpret("(unsigned long long)" + word + " << 32", uint64, type);
  return fmt::format("({})(int){}", type_name(type), word);
}

}  // namespace lanewise::detail::c_family
