// - Neighbouring lanes that gather in a loop tend to gather near each other. Larger groups mean
//   that fewer such neighbourhoods compete for one multiprocessor's cache.
// - A subgroup stays in a loop until its last lane leaves. Where lanes stand for an image's pixels,
//   those of a patch are more alike than those of a line.
#include "passes/group_shape.hpp"

#include "passes/dependence.hpp"
#include "passes/variation.hpp"

namespace lanewise::detail::passes {
namespace {

/// A longer kernel may need more registers than a thread of a large group can have.
constexpr int longest_in_large_groups = 600;
/// The threads across a patch. Their float32 still fill a sector of memory.
constexpr int patch_threads = 8;

}  // namespace

GroupShape choose_group_shape(const Program& program, const Context& context) {
  GroupShape shape{context.target.default_group_lanes, program.row_threads};
  if (program.group.rank() != 0) return {static_cast<int>(program.group.size()), shape.row_threads};
  if (program.is_tuned || program.widening.count() != 1 ||
      (context.facts.spare_lanes == 1 && !context.target.is_eager) ||
      program.any_of(program.body, [](const Instr& instr) { return ir::sees_grouping(instr.op); }))
    return shape;
  const Dependence dependence(program);
  const Variations along_row = analyse_variation(program, Neighbours::row);
  bool gathers = false, walks = false, diverges = false, combines = false;
  program.walk(program.body, [&](Value value, const Instr& instr) {
    diverges = diverges || (ir::is_loop(instr.op) && along_row.splits[value]);
    if (!ir::is_access(instr.op) || instr.array >= program.parameter_count) return;
    combines = combines || instr.op == Op::update;
    if (dependence.loop_around(value) == ir::no_value || dependence.axes_of(instr.args[0]) == 0)
      return;
    (dependence.is_data(instr.args[0]) ? gathers : walks) = true;
  });
  if (gathers && !combines && program.count_operations() <= longest_in_large_groups)
    shape.threads = context.target.large_group_lanes;
  if (diverges && !walks) shape.row_threads = patch_threads;
  return shape;
}

}  // namespace lanewise::detail::passes
