// What a GPU's matrix units and its copy engine do, after their makers' manuals. It is written
// apart from the passes' tables, so that it checks their layouts, and their waits.
#pragma once

#include <deque>
#include <map>

#include "backends/reference/memory_model.hpp"
#include "ir/matrix_units.hpp"

namespace lanewise::detail {

class MatrixUnitModel {
 public:
  MatrixUnitModel(GroupState& state, MemoryModel& memory) : state_(state), memory_(memory) {}

  /// Returns false for an operation that is none of theirs.
  bool run(ir::Value value, const ir::Instr& instr, const Lanes& lanes);
  /// Throws if the group has left work running.
  void end_group();

 private:
  /// An element of shared memory, and what it holds or is to hold.
  struct Word {
    int array;
    std::int64_t position;
    Bits bits;
  };
  struct Signal {
    Bits phases = 0;  // That have ended.
    std::int64_t expected = -1, sent = 0;
    std::vector<Word> coming = {};
  };

  void signal(const ir::Instr& instr, int lane);
  void copy(const ir::Instr& instr, int lane);
  void read_matrices(ir::Value value, const ir::Instr& instr);
  void multiply_in_subgroups(ir::Value value, const ir::Instr& instr);
  void multiply_in_warpgroups(ir::Value value, const ir::Instr& instr);
  Bits factor_element(const ir::Instr& instr, int operand, int lane, int across, int k);
  void await_products(ir::Value value, const ir::Instr& instr);

  GroupState& state_;
  MemoryModel& memory_;
  std::map<Bits, Signal> signals_;
  std::deque<std::vector<Word>> products_;  // What each that is running has read.
};

}  // namespace lanewise::detail
