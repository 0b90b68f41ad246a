// Combines the atomics that `plan_atomics` has marked, over all the lanes that one call runs.
#pragma once

#include <map>

#include "codegen/llvm/storage.hpp"

namespace lanewise::detail::llvm_ir {

class Tallies {
 public:
  /// For the atomics in `block`. It is made at the start of their function.
  Tallies(Writer& out, const ir::Program& program, const ir::Block& block, Storage& storage);

  /// Takes an atomic on one element for all the lanes of `mask`, or returns false.
  bool take(ir::Value atomic, const Lanes& offset, const Reg& mask, const Reg& value);
  /// Makes the atomics that have been put off, at the end of the function.
  void finish();

 private:
  /// What has yet to go to one element, with a part for each lane.
  struct Tally {
    Cell offset, parts;
  };

  void flush(const ir::Instr& instr, const Tally& tally);

  Writer& out_;
  const ir::Program& program_;
  Storage& storage_;
  std::map<ir::Value, Tally> tallies_;
};

/// Sets the private copies of arrays to what changes nothing, and adds them to the arrays.
void start_private_copies(Writer& out, const ir::Program& program, Storage& storage);
void finish_private_copies(Writer& out, const ir::Program& program, Storage& storage);

}  // namespace lanewise::detail::llvm_ir
