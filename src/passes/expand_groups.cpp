#include "ir/group_scan.hpp"
#include "passes/passes.hpp"

namespace lanewise::detail::passes {

Program expand_groups(const Program& program, const Context& context) {
  if (!program.contains(Op::group_scan)) return program;
  return expand_each(program, [&](ir::Builder& out, const Instr& instr) -> Value {
    if (instr.op != Op::group_scan) return ir::no_value;
    const auto combine = static_cast<Op>(instr.bits);
    const ir::GroupScan scan = ir::scan_group(out, combine, {out.at(instr.args[0])},
                                              context.target.known_subgroup_size())[0];
    const auto part = static_cast<GroupPart>(instr.axis);
    if (part == GroupPart::inclusive) return scan.inclusive;
    if (part == GroupPart::total) return scan.total;
    // An empty sum is 0, though the identity is -0.
    return combine == Op::add
               ? out.select(out.flat_local_index() == 0, scan.total.like(0), scan.exclusive)
               : scan.exclusive;
  });
}

}  // namespace lanewise::detail::passes
