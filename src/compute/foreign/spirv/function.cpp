#include "compute/foreign/spirv/function.hpp"

#include <utility>

namespace lanewise::detail::foreign::spirv {

using namespace spv;

Instruction* Block::merge() {
  Instruction* const it = code.size() > 1 ? &code[code.size() - 2] : nullptr;
  return it != nullptr && it->is_in(OpLoopMerge, OpSelectionMerge) ? it : nullptr;
}

void Block::append(Instruction instruction) {
  code.insert(code.end() - (merge() != nullptr ? 2 : 1), std::move(instruction));
}

std::vector<Id*> Block::targets() {
  Instruction& it = exit();
  if (it.op == OpBranch) return {it.operands.data()};
  if (it.op == OpBranchConditional) return {&it.operands[1], &it.operands[2]};
  std::vector<Id*> cases;
  for (std::size_t k = 1; it.op == OpSwitch && k < it.id_places.size(); ++k)
    cases.push_back(&it.operands[it.id_places[k]]);
  return cases;
}

Function::Function(Module& module, std::span<Instruction> code) : module_(module) {
  for (Instruction& it : code) {
    if (it.op == OpLabel) {
      add(blocks.end(), {it.id});
    } else {
      (blocks.empty() ? head : blocks.back().code).push_back(std::move(it));
    }
  }
}

void Function::write(std::vector<Instruction>& code) {
  const auto move = [&](std::vector<Instruction>& some) {
    for (Instruction& it : std::exchange(some, {})) code.push_back(std::move(it));
  };
  move(head);
  for (Block& block : blocks) {
    code.push_back({OpLabel, 0, block.label});
    move(variables_);
    move(block.code);
  }
  code.push_back({OpFunctionEnd});
}

Block& Function::add(std::list<Block>::iterator place, Block block) {
  const auto added = blocks.insert(place, std::move(block));
  return *(places_[added->label] = added);
}

Block& Function::add_before(Id label, std::vector<Instruction> code) {
  return add(places_.at(label), {module_.new_id(), std::move(code)});
}

Block& Function::add_after(Id label, std::vector<Instruction> code) {
  return add(std::next(places_.at(label)), {module_.new_id(), std::move(code)});
}

Id Function::add_variable(Id type) {
  const Id pointer = module_.pointer(StorageClassFunction, type);
  variables_.push_back({OpVariable, pointer, module_.new_id(), {StorageClassFunction}});
  return variables_.back().id;
}

void Function::spill() {
  std::vector<std::pair<Id, Instruction>> stores;
  std::unordered_map<Id, Block*> homes;
  for (Block& block : blocks) {
    for (Instruction& it : block.code) {
      // The first block comes before every other.
      if (it.id != 0 && &block != &blocks.front()) homes[it.id] = &block;
      if (it.op != OpPhi) continue;
      const Id variable = add_variable(it.type);
      for (std::size_t k = 0; k < it.operands.size(); k += 2)
        stores.emplace_back(it[k + 1], Instruction{OpStore, 0, 0, {variable, it[k]}, {0, 1}});
      it = {OpLoad, it.type, it.id, {variable}};
    }
  }
  for (auto& [label, store] : stores) (*this)[label].append(std::move(store));

  std::map<Id, Id> variables;
  for (Block& block : blocks) {
    std::vector<Instruction> loads;
    for (Instruction& it : block.code) {
      for (const std::size_t place : it.id_places) {
        const Id value = it[place];
        if (!homes.contains(value) || homes[value] == &block) continue;
        const Id type = module_.type_of(value);
        if (!variables.contains(value)) variables[value] = add_variable(type);
        it.operands[place] = module_.new_id();
        module_.set_type(it[place], type);
        loads.push_back({OpLoad, type, it[place], {variables[value]}});
      }
    }
    block.code.insert(block.code.begin(), loads.begin(), loads.end());
  }
  for (const auto& [value, variable] : variables)
    homes[value]->append({OpStore, 0, 0, {variable, value}});
}

}  // namespace lanewise::detail::foreign::spirv
