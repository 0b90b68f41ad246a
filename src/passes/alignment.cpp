#include "passes/alignment.hpp"

#include <algorithm>
#include <bit>

namespace lanewise::detail::passes {
namespace {

constexpr int most = 16;

int alignment_within(const ir::Program& program, ir::Value value, const AlignedTest& is_aligned,
                     int depth) {
  const ir::Instr& instr = program[value];
  if (!is_integer(instr.type) || depth == 0) return 1;
  if (is_aligned && is_aligned(value)) return most;
  const auto of = [&](int position) {
    return alignment_within(program, instr.args[position], is_aligned, depth - 1);
  };
  switch (instr.op) {
    case Op::constant: return 1 << std::countr_zero(instr.bits | most);
    case Op::add:
    case Op::sub:
    case Op::min:
    case Op::bit_or: return std::min(of(0), of(1));
    case Op::bit_and: return std::max(of(0), of(1));
    case Op::mul: return std::min(of(0) * of(1), most);
    case Op::shl: {
      const ir::Instr& count = program[instr.args[1]];
      return count.op == Op::constant ? std::min(of(0) << std::min<Bits>(count.bits, 4), most)
                                      : of(0);
    }
    case Op::cast:
    case Op::index_cast: return of(0);
    default: return 1;
  }
}

}  // namespace

SplitOffset split_offset(const ir::Program& program, ir::Value offset) {
  const ir::Instr& instr = program[offset];
  if (instr.op == Op::constant) return {ir::no_value, static_cast<std::int64_t>(instr.bits)};
  if (instr.op != Op::add || program[instr.args[1]].op != Op::constant) return {offset, 0};
  return {instr.args[0], static_cast<std::int64_t>(program[instr.args[1]].bits)};
}

int known_alignment(const ir::Program& program, ir::Value value, const AlignedTest& is_aligned) {
  return value == ir::no_value ? most : alignment_within(program, value, is_aligned, 12);
}

bool can_merge(const ir::Program& program, const Facts& facts, const ir::Instr& instr) {
  if (instr.op != Op::read && instr.op != Op::write) return false;
  const ir::Array& array = program.arrays[instr.array];
  const bool aligned = instr.array < program.parameter_count ? facts.parameters[instr.array].aligned
                                                             : array.role == Role::shared;
  return aligned && program.is_constant(instr.args[1], 1);
}

}  // namespace lanewise::detail::passes
