// How long each value of a program is needed, measured in the order of its text.
#pragma once

#include <vector>

#include "ir/program.hpp"

namespace lanewise::detail::llvm_ir {

class Lifetimes {
 public:
  explicit Lifetimes(const ir::Program& program);

  bool is_used(ir::Value value) const { return last_use_[value] > start_[value]; }
  /// Whether `value` may be needed after `point` and all that is nested in it.
  bool outlives(ir::Value value, ir::Value point) const { return last_use_[value] > end_[point]; }
  /// Whether a barrier may come between `value` and a use of it.
  bool crosses_barrier(ir::Value value) const;
  /// Whether it is computed at each use, which costs less than keeping it across a barrier.
  bool is_recomputed(ir::Value value) const { return recomputed_[value]; }
  /// Whether it is a barrier, or has one nested in it.
  bool holds_barrier(ir::Value owner) const { return has_barrier(start_[owner] - 1, end_[owner]); }

 private:
  void number(const ir::Block& block);
  void find_uses(const ir::Block& block, std::vector<ir::Value>& loops);
  void mark_recomputed(ir::Value value);
  bool has_barrier(int after, int before) const;

  const ir::Program& program_;
  std::vector<int> start_;
  std::vector<int> end_;
  std::vector<int> last_use_;  // A use inside a later loop lasts until that loop ends.
  std::vector<int> cost_;      // The operations that recompute it.
  std::vector<bool> recomputed_;
  std::vector<int> barriers_;
  int count_ = 0;
};

}  // namespace lanewise::detail::llvm_ir
