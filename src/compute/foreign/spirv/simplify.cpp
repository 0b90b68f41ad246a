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
  std::set<Id> arrays;
  for (const Instruction& it : module.declarations) {
    if (!is_resource(it) || module[module.pointee(it.id)].op != OpTypeArray) continue;
    module.set_name(it.id, name_of_resource(module, it.id));
    module.decorate(it.id, DecorationDescriptorSet, named_set);
    arrays.insert(it.id);
  }
  if (arrays.empty()) return;
  optimise(module, {"replace-desc-array-access-using-var-index"});
  // That adds a switch after each access with a varying index, and leaves the access there.
  std::set<Id> varying;
  std::erase_if(module.code, [&](const Instruction& it) {
    const bool starts =
        it.is_chain() && arrays.contains(it[0]) && it.operands.size() > 1 && !module.bits(it[1]);
    const auto varies = [&](std::size_t place) { return varying.contains(it[place]); };
    if (!starts && std::ranges::none_of(it.id_places, varies)) return false;
    if (it.type != 0 && (module[it.type].op == OpTypePointer || is_handle(module, it.type)))
      varying.insert(it.id);
    return true;
  });
  module.version = lowered_version;  // The next pass also refuses what an entry point lists.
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
