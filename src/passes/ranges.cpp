#include "passes/ranges.hpp"

namespace lanewise::detail::passes {

Ranges::Ranges(const ir::Program& program, const Facts* facts)
    : program_(program), largest_size_(Interval::of_type(int64).high) {
  // A partial group, or a thread's last lanes, may lie a little past the launch.
  if (facts != nullptr && !facts->wide_index && facts->counts == Counts::host)
    largest_size_ = narrow_index_limit + (1 << 16);
}

Interval Ranges::operator[](ir::Value value) {
  // Operands come before their users, so this never goes deep.
  while (known_.size() <= value) {
    const Interval next = of(program_.instrs[known_.size()]);
    known_.push_back(next);
  }
  return known_[value];
}

Interval Ranges::of(const ir::Instr& instr) {
  const Interval all = Interval::of_type(instr.type);
  if (is_float(instr.type)) return all;
  const auto operand = [&](std::size_t k) { return (*this)[instr.args[k]]; };
  const auto below = [&](Interval::Bound count) { return all.meet({0, count - 1}); };
  switch (instr.op) {
    case Op::constant: return Interval::exactly(instr.type, instr.bits);
    case Op::shape:
    case Op::index:
    case Op::lane_count: return below(largest_size_ + 1);
    case Op::local_index:
      return below(program_.group.rank() > instr.axis ? program_.group[instr.axis] : 1 << 16);
    case Op::hardware_lane: return below(program_.hardware_lanes);
    case Op::subgroup_lane: return below(128);
    case Op::select: return operand(1).hull(operand(2));
    case Op::for_: {
      const Interval upward{operand(0).low, operand(1).high - 1};
      return operand(2).low > 0 && !upward.is_empty() ? upward : all;
    }
    default: break;
  }
  if (!ir::is_arithmetic(instr.op) || is_float(program_[instr.args[0]].type)) return all;
  return apply_interval(instr.op == Op::index_cast ? Op::cast : instr.op, instr.type, operand(0),
                        operand(instr.args.size() - 1));
}

}  // namespace lanewise::detail::passes
