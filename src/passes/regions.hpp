// Gives each instruction a region: the arm of a `select`, `&&` or `||` that all its uses lie in.
#pragma once

#include <vector>

#include "ir/program.hpp"

namespace lanewise::detail::passes {

/// The arm that an operand of a lazy operation is in: 0 if the condition holds, and else 1.
inline int arm_of(const ir::Instr& choice, int position) {
  return position == 2 || choice.op == Op::logical_or ? 1 : 0;
}

class Regions {
 public:
  /// Lazy operations on one condition, with an arm that has a load or is rare.
  struct Branch {
    ir::Block choices;
    ir::Block arms[2];  // What only that arm needs, in order.
  };

  explicit Regions(const ir::Program& program);

  /// Analyses one block, without those nested in it, and gives what lies in no branch's arm.
  ir::Block divide(const ir::Block& block);
  /// Whether it can fault, and happens only where its result is wanted: a call may be so too.
  bool is_guarded(const ir::Instr& instr) const;
  /// The branch of which `value` is a choice, or null. The next `divide` may move it.
  const Branch* branch_of(ir::Value value) const;

 private:
  static constexpr int root = 0;

  /// The two arms of a run of choices are neighbours, and the first has an odd number.
  struct Region {
    int parent = root;
    int depth = 0;
    int ancestor = root;  // One so far up that any other is a logarithmic number of jumps away.
    bool has_load = false;
    bool is_rare = false;
    int guarded = root;  // The innermost region at or around it that needs a branch.

    bool needs_branch() const { return has_load || is_rare; }
  };
  struct Demand {
    int region = root;
    int uses = 0;     // Seen so far within its stretch.
    int stretch = 0;  // A part of a block without writes, within which loads may move.
    int arms = 0;     // Of a lazy operation: its first arm.
  };

  void find_stretches(const ir::Block& block);
  std::size_t start_of_run(const ir::Block& block, std::size_t end) const;
  void assign_run(ir::Block run);
  int add_arms(int parent, const ir::Block& choices);
  int settled_region(ir::Value value) const;
  int common_ancestor(int a, int b) const;

  const ir::Program& program_;
  std::vector<bool> is_tile_;
  std::vector<int> uses_;
  std::vector<bool> acting_;  // The functions that do more than load and compute.
  std::vector<Demand> demands_;
  std::vector<Region> regions_{1};
  std::vector<Branch> branches_;  // One for each pair of arms.
  int stretch_ = 0;
};

}  // namespace lanewise::detail::passes
