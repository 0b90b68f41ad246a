// One function of a SPIR-V module, as blocks that can be rearranged.
#pragma once

#include <list>

#include "compute/foreign/spirv/module.hpp"

namespace lanewise::detail::foreign::spirv {

struct Block {
  Id label = 0;
  std::vector<Instruction> code = {};

  Instruction& exit() { return code.back(); }
  /// The instruction that makes it a header, or null.
  Instruction* merge();
  /// Adds one at its end, before those two.
  void append(Instruction instruction);
  /// The operands of its exit that name blocks.
  std::vector<Id*> targets();
};

class Function {
 public:
  /// From `OpFunction` to just before `OpFunctionEnd`, freshly read.
  Function(Module& module, std::span<Instruction> code);
  void write(std::vector<Instruction>& code);

  Block& operator[](Id label) { return *places_.at(label); }
  /// Adds a block just before or after another.
  Block& add_before(Id label, std::vector<Instruction> code);
  Block& add_after(Id label, std::vector<Instruction> code);
  Id add_variable(Id type);

  /// Passes every value between blocks in a variable, so that edges can be moved freely. Drivers
  /// undo this. It must come before any other change.
  void spill();

  std::vector<Instruction> head;
  std::list<Block> blocks;

 private:
  Block& add(std::list<Block>::iterator place, Block block);

  Module& module_;
  std::unordered_map<Id, std::list<Block>::iterator> places_;
  std::vector<Instruction> variables_;
};

}  // namespace lanewise::detail::foreign::spirv
