#include "codegen/wgsl/pinning.hpp"

#include <cmath>

namespace lanewise::detail::wgsl {
namespace {

bool is_rounded(const ir::Instr& instr) {
  return is_float(instr.type) && ((instr.op >= Op::add && instr.op <= Op::div) ||
                                  instr.op == Op::fma || instr.op == Op::cast);
}

bool extends_sign(const ir::Program& program, const ir::Instr& instr) {
  if (instr.op != Op::cast && instr.op != Op::index_cast) return false;
  const DType from = program[instr.args[0]].type;
  return is_integer(from) && is_signed(from) && size_of(from) < 8 && is_integer(instr.type) &&
         size_of(instr.type) == 8;
}

ir::Value unsigned_part(const ir::Program& program, ir::Value value) {
  while (program[value].op == Op::neg) value = program[value].args[0];
  return value;
}

/// Whether a driver sees a sum in an `fma`, because one factor is a power of two.
bool scales_exactly(const ir::Program& program, const ir::Instr& instr) {
  const auto is_power = [&](int position) {
    const ir::Instr& factor = program[unsigned_part(program, instr.args[position])];
    int exponent = 0;
    return factor.op == Op::constant &&
           std::abs(std::frexp(to_double({factor.type, factor.bits}), &exponent)) == 0.5;
  };
  return instr.op == Op::fma && (is_power(0) || is_power(1));
}

/// Whether an `fma` adds to another with which it shares a factor, which a driver may pull out.
bool can_be_factored(const ir::Program& program, const ir::Instr& instr) {
  const ir::Instr& addend = program[unsigned_part(program, instr.args[2])];
  for (int pair = 0; addend.op == Op::fma && pair < 4; ++pair) {
    if (unsigned_part(program, instr.args[pair / 2]) ==
        unsigned_part(program, addend.args[pair % 2]))
      return true;
  }
  return false;
}

}  // namespace

std::vector<bool> find_pinned(const ir::Program& program, const Features& features) {
  std::vector<bool> pinned(program.instrs.size());
  program.walk(program.body, [&](ir::Value value, const ir::Instr& instr) {
    if (extends_sign(program, instr)) pinned[value] = true;
    if (!is_rounded(instr)) return;
    const bool opaque = instr.op == Op::fma && !features.emulated &&
                        !scales_exactly(program, instr) && !can_be_factored(program, instr);
    for (const ir::Value given : instr.args) {
      const ir::Value operand = unsigned_part(program, given);
      if (is_rounded(program[operand]) && (!opaque || scales_exactly(program, program[operand])))
        pinned[operand] = true;
    }
  });
  return pinned;
}

}  // namespace lanewise::detail::wgsl
