// Where a kernel's arrays are in memory.
#pragma once

#include <string>
#include <vector>

#include "codegen/llvm/accesses.hpp"
#include "codegen/llvm/calling.hpp"
#include "codegen/llvm/positions.hpp"

namespace lanewise::detail::llvm_ir {

/// A global array is the parameter `%a<position>` of every function. Shared arrays and private
/// copies are in the scratch memory. A local array holds a vector for each field of each element.
class Storage {
 public:
  Storage(Writer& out, const ir::Program& program, const Packing& packing, LaunchInfo& launch_info);

  /// The access that `instr` makes: to the private copy, if its array has one.
  Access locate(Writer& out, const ir::Instr& instr, const Position& position, const Lanes& offset,
                const Reg& running, const Reg& enabled);
  /// The same in a global array itself.
  Access locate_global(Writer& out, const ir::Instr& instr, const Lanes& offset,
                       const Reg& enabled) const;

 private:
  const ir::Program& program_;
  LaunchInfo& launch_info_;
  bool locals_per_vector_;  // Barriers interleave a group's vectors.
  std::vector<std::string> bases_;
  std::vector<std::int64_t> private_offsets_;
};

}  // namespace lanewise::detail::llvm_ir
