#include "passes/convergence.hpp"

#include "core/report.hpp"
#include "passes/variation.hpp"

namespace lanewise::detail::passes {
namespace {

template <class Test>
void require_uniform(const ir::Program& program, Neighbours neighbours, const Test& is_collective,
                     const char* problem, const char* fix) {
  if (!program.any_of(program.body, is_collective)) return;
  const Variations variations = analyse_variation(program, neighbours);
  program.walk(program.body, [&](ir::Value value, const ir::Instr& instr) {
    if (is_collective(instr) && variations.divergent[value])
      throw CompileError(program.describe(instr.site) + ": " + problem, fix);
  });
}

}  // namespace

void require_convergence(const ir::Program& program) {
  require_uniform(
      program, Neighbours::group,
      [&](const ir::Instr& instr) { return program.joins_group(instr); },
      "a barrier or Shared array is in control flow that may differ between the lanes of a group.",
      "move it out of every if_ and loop that depends on the lane, and before any such return_.");
  require_uniform(
      program, Neighbours::subgroup,
      [](const ir::Instr& instr) { return ir::is_subgroup(instr.op); },
      "a subgroup operation is in control flow that may differ between the lanes of a subgroup.",
      "let every lane reach it, and give the idle ones a neutral value with lw::select.");
}

}  // namespace lanewise::detail::passes
