#include <algorithm>
#include <set>

#include "compute/foreign/spirv/origins.hpp"
#include "compute/foreign/spirv/passes.hpp"
#include "compute/foreign/spirv/tools.hpp"

namespace lanewise::detail::foreign::spirv {

using namespace spv;

namespace {

bool needs_inlining(const Module& module, const Instruction& parameter) {
  return is_handle(module, parameter.type) ||
         (module[parameter.type].op == OpTypePointer && !is_local(module, parameter));
}

/// The others keep their shape, so that a plain shader reaches the driver as it was written.
void inline_where_needed(Module& module) {
  std::set<Id> chosen;
  std::set<Id> returning;
  std::set<Id> returning_early;
  Id function = 0;
  for (const Instruction& it : module.code) {
    if (it.op == OpFunction) function = it.id;
    if (it.op == OpFunctionParameter && needs_inlining(module, it)) chosen.insert(function);
    if (it.op == OpLabel && returning.contains(function)) returning_early.insert(function);
    if (it.is_in(OpReturn, OpReturnValue)) returning.insert(function);
  }
  if (chosen.empty()) return;
  for (Instruction& it : module.code) {
    if (it.op != OpFunction) continue;
    it.operands[0] =
        chosen.contains(it.id) ? FunctionControlMaskNone : FunctionControlDontInlineMask;
  }
  // The inliner passes over a function that returns before its last block.
  if (std::ranges::any_of(chosen, [&](Id id) { return returning_early.contains(id); }))
    optimise(module, {"merge-return"});
  optimise(module, {"inline-entry-points-exhaustive"});
  prune(module);
}

/// Each element becomes a variable, named as `find_resources` names it. Its numbers no longer mean
/// anything, so it goes by that name.
void split_arrays(Module& module) {
  bool found = false;
  for (const Instruction& it : module.declarations) {
    if (!is_resource(it) || module[module.pointee(it.id)].op != OpTypeArray) continue;
    module.set_name(it.id, name_of_resource(module, it.id));
    module.decorate(it.id, DecorationDescriptorSet, named_set);
    found = true;
  }
  if (!found) return;
  optimise(module, {"replace-desc-array-access-using-var-index"});
  // That leaves behind the accesses which it replaced, and the next pass refuses them.
  std::set<Id> used;
  for (auto it = module.code.rbegin(); it != module.code.rend(); ++it) {
    const bool is_pure = it->is_chain() || it->op == OpCopyObject ||
                         (it->type != 0 && is_handle(module, it->type));
    if (is_pure && !used.contains(it->id)) *it = {OpNop};
    for (const std::size_t place : it->id_places) used.insert((*it)[place]);
  }
  module.reread();
  prune(module);
  optimise(module, {"descriptor-scalar-replacement"});
}

}  // namespace

void simplify(Module& module) {
  optimise(module, {"eliminate-dead-branches"});
  prune(module);
  inline_where_needed(module);
  split_arrays(module);
  prune(module);
}

}  // namespace lanewise::detail::foreign::spirv
