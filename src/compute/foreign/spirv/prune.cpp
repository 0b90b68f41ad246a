#include <algorithm>
#include <unordered_set>

#include "compute/foreign/spirv/passes.hpp"

namespace lanewise::detail::foreign::spirv {

using namespace spv;

void prune(Module& module) {
  std::unordered_map<Id, std::vector<Id>> needs;
  Id function = 0;
  const auto note = [&](const Instruction& it) {
    if (it.op == OpFunction) function = it.id;
    std::vector<Id>& list = needs[function != 0 ? function : it.id];
    list.push_back(it.type);
    if (function != 0) list.push_back(it.id);
    for (const std::size_t place : it.id_places) list.push_back(it[place]);
  };
  std::ranges::for_each(module.declarations, note);
  std::ranges::for_each(module.code, note);

  Instruction& entry = module.entry_point();
  std::unordered_set<Id> reached;
  for (std::vector pending = {entry[1]}; !pending.empty();) {
    const Id id = pending.back();
    pending.pop_back();
    if (id == 0 || !reached.insert(id).second || !needs.contains(id)) continue;
    pending.insert(pending.end(), needs[id].begin(), needs[id].end());
  }

  entry.operands = with_text({entry[0], entry[1]}, entry.text_at(2));
  module.redeclare([&](const Instruction& it) {
    if (!reached.contains(it.op == OpTypeForwardPointer ? it[0] : it.id)) return false;
    if (it.op == OpVariable && (it[0] == StorageClassInput || module.version > lowered_version))
      entry.operands.push_back(it.id);
    return true;
  });
  std::erase_if(module.code, [&](const Instruction& it) {
    if (it.op == OpFunction) function = it.id;
    return !reached.contains(function);
  });
  const auto is_stray = [&](const Instruction& it) {
    return (it.op != OpDecorate && it.op != OpMemberDecorate && !it.is_in(OpName, OpMemberName)) ||
           !reached.contains(it[0]);
  };
  std::erase_if(module.names, is_stray);
  std::erase_if(module.decorations, is_stray);
  std::erase_if(module.preamble,
                [&](const Instruction& it) { return it.id != 0 && !reached.contains(it.id); });
  module.reread();
}

}  // namespace lanewise::detail::foreign::spirv
