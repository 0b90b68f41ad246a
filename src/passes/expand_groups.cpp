// A total needs only the last lane's path through the scan, which is a plain tree of pairs. So it
// is combined by shuffles, and the subgroups' results meet after one barrier.
#include "ir/group_scan.hpp"
#include "passes/passes.hpp"

namespace lanewise::detail::passes {
namespace {

constexpr int fan_in = 16;  // The most results that one lane combines.

/// The tree over `count` slots from `first` on, of which those from `end` on are missing.
Expr combine_slots(ir::Builder& out, Op combine, int slots, Expr first, int count, int end) {
  std::vector<Expr> parts, exist;
  for (int k = 0; k < count; ++k) {
    exist.push_back(end % count == 0 ? out.boolean(true) : first + k < end);
    parts.push_back(out.read(slots, out.select(exist[k], first + k, first)));
  }
  for (int distance = 1; distance < count; distance *= 2) {
    for (int k = 0; k + distance < count; k += 2 * distance) {
      const Expr both = out.apply(combine, {parts[k], parts[k + distance]});
      parts[k] = out.select(exist[k + distance], both, parts[k]);
    }
  }
  return parts[0];
}

Expr total_of(ir::Builder& out, Op combine, Expr value, int subgroup_size) {
  const auto lanes = static_cast<int>(out.program().group.size());
  const Expr flat = out.flat_local_index();
  const Expr lane = flat & (subgroup_size - 1);
  for (int distance = 1; distance < std::min(subgroup_size, lanes); distance *= 2) {
    const Expr both = out.apply(combine, {value, shuffled(value, lane ^ distance)});
    value = lanes % subgroup_size == 0 ? both : out.select(flat + distance < lanes, both, value);
  }
  int count = (lanes - 1) / subgroup_size + 1;
  int slots = ir::add_shared(out, value.type(), count);
  out.if_(lane == 0, [&] { out.write(slots, flat / subgroup_size, value); });
  out.apply(Op::barrier, {});
  while (count > fan_in) {
    const int fewer = (count - 1) / fan_in + 1;
    const int next = ir::add_shared(out, value.type(), fewer);
    out.if_(flat < fewer, [&] {
      out.write(next, flat, combine_slots(out, combine, slots, flat * fan_in, fan_in, count));
    });
    out.apply(Op::barrier, {});
    slots = next;
    count = fewer;
  }
  return combine_slots(out, combine, slots, flat.like(0), count, count);
}

class GroupExpander : public Rewriter {
 public:
  GroupExpander(const Program& source, const Target& target)
      : Rewriter(source), subgroup_size_(target.known_subgroup_size()) {}

 private:
  Value rewrite(Value value, const Instr& instr) override {
    if (instr.op != Op::group_scan) {
      loops_ += ir::is_loop(instr.op) ? 1 : 0;
      const Value result = copy(value, instr);
      loops_ -= ir::is_loop(instr.op) ? 1 : 0;
      return result;
    }
    // Its own barrier does for the one before it, unless an earlier iteration still needs the
    // slots.
    Block& before = out.current_block();
    if (loops_ == 0 && !before.empty() && out.program()[before.back()].op == Op::barrier)
      before.pop_back();
    const auto combine = static_cast<Op>(instr.bits);
    const auto part = static_cast<GroupPart>(instr.axis);
    if (part == GroupPart::total) return total_of(out, combine, arg(instr, 0), subgroup_size_);
    const ir::GroupScan scan = ir::scan_group(out, combine, {arg(instr, 0)}, subgroup_size_)[0];
    if (part == GroupPart::inclusive) return scan.inclusive;
    // An empty sum is 0, though the identity is -0.
    return combine == Op::add
               ? out.select(out.flat_local_index() == 0, scan.total.like(0), scan.exclusive)
               : scan.exclusive;
  }

  int subgroup_size_;
  int loops_ = 0;
};

}  // namespace

Program expand_groups(const Program& program, const Context& context) {
  return program.contains(Op::group_scan) ? GroupExpander(program, context.target).run() : program;
}

}  // namespace lanewise::detail::passes
