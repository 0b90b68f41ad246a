// To find the tags of its sums, code first runs with as few effects as it can. This finds what such
// a rehearsal must still do.
#pragma once

#include <set>
#include <span>
#include <vector>

#include "ir/program.hpp"

namespace lanewise::detail::passes {

/// Whether it is an atomic sum of floats, in an array that other lanes see.
bool is_float_sum(const ir::Program& program, const ir::Instr& instr);

class Rehearsal {
 public:
  /// Of some statements without calls, for their sums in shared memory or else in the parameters.
  /// `homes` is that of `RewriteOptions`.
  Rehearsal(const ir::Program& program, std::span<const ir::Value> statements, bool is_shared,
            const std::vector<int>& homes);

  const std::vector<ir::Value>& sums() const { return sums_; }
  /// Whether it is another access that may come after a sum in its memory. Unless lanes race, only
  /// one lane touches that element, or with barriers one group. It keeps plain atomics, in order.
  bool is_private(ir::Value access) const { return is_private_[access]; }
  /// The parameters for which a private access and such a sum go through different arguments.
  const std::set<int>& entangled() const { return entangled_; }
  /// The writes that the terms or their positions may depend on.
  const std::vector<ir::Value>& writes() const { return writes_; }
  /// False for the other writes, and for prints and checks.
  bool keeps(ir::Value value) const;

 private:
  /// Positions count instructions. `reach` is the end of the outermost loop around it.
  struct Access {
    ir::Value value;
    int position, reach;
  };

  void list(std::span<const ir::Value> block, bool is_in_loop);
  bool may_follow(const Access& later, const Access& earlier) const;
  void find_writes();
  void need_operands(ir::Value value);

  const ir::Program& program_;
  const std::vector<int>& homes_;
  int position_ = 0;
  std::vector<Access> accesses_;
  std::vector<ir::Value> needed_;  // At first, the operands of what is always kept.
  std::vector<ir::Value> sums_, writes_;
  std::set<int> entangled_;
  std::vector<bool> is_private_, is_kept_;
};

}  // namespace lanewise::detail::passes
