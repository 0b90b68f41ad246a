// Where a kernel's arrays are in memory.
#pragma once

#include <string>
#include <vector>

#include "codegen/llvm/accesses.hpp"
#include "codegen/llvm/calling.hpp"
#include "codegen/llvm/positions.hpp"

namespace lanewise::detail::llvm_ir {

/// A global array is the function's parameter `%a<position>`. Shared arrays are in the scratch
/// memory. A local array holds a vector for each field of each element.
class Storage {
 public:
  Storage(Writer& out, const ir::Program& program, const Packing& packing, Schedule& schedule);

  /// The access that `instr` makes.
  Access locate(const ir::Instr& instr, const Position& position, const Lanes& offset,
                const Reg& running, const Reg& enabled);

 private:
  Writer& out_;
  const ir::Program& program_;
  Schedule& schedule_;
  bool locals_per_vector_;  // Barriers interleave a group's vectors.
  std::vector<std::string> bases_;
};

}  // namespace lanewise::detail::llvm_ir
