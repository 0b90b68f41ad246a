// Refuses the C++ statements that compile, and would then do nothing.
#pragma once

#include <unordered_map>
#include <vector>

#include "ir/program.hpp"
#include "lanewise/lang/handle.hpp"

namespace lanewise::detail {

/// It is told what only C++ knows while a kernel is recorded, and judges the whole at the end.
class LostStatements {
 public:
  /// The variables that one copy of a value has made: one, or one for each of its fields.
  struct Copy {
    /// Of an element, its site. Of a kernel's parameter, a negative number. Otherwise 0.
    int origin = 0;
    int site = 0;
    int size = 0;
  };

  void note_branch(ir::Value branch) { branches_.push_back(branch); }
  void note_parameter(ir::Value variable, int position) { parameters_[variable] = position; }
  void note_copy(const ir::Program& program, ir::Value variable, Handle source);
  /// For instructions that are taken back, from this one on.
  void forget_since(std::size_t first);

  /// Throws `CompileError` for an `if_` without statements, and for a copy that is changed and then
  /// never used.
  void refuse(const ir::Program& program) const;

 private:
  int origin_of(const ir::Program& program, Handle source) const;

  std::vector<ir::Value> branches_;
  std::unordered_map<ir::Value, int> parameters_;
  std::vector<Copy> copies_;
  std::unordered_map<ir::Value, int> copy_of_;  // By variable.
  ir::Value last_variable_ = ir::no_value;
};

}  // namespace lanewise::detail
