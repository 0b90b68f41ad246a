// What a backward sweep must compute again, block by block, and in which order it takes each loop.
#pragma once

#include <map>
#include <set>
#include <unordered_set>

#include "derive/activity.hpp"
#include "derive/usage.hpp"

namespace lanewise::detail::derive {

/// The instructions and joins of a block that are needed. A statement stands for its control flow.
using Slice = std::unordered_set<Value>;

/// How the cotangent of an array is passed.
enum class Passage : std::uint8_t {
  none,
  given,    // It is only read: the kernel adds to the array, or stores each element once.
  stored,   // It is a new array: the kernel loads each element once.
  updated,  // It is changed in place.
};

enum class Order : std::uint8_t {
  forwards,     // The iterations only add to sums, so they need no history.
  backwards,    // They need none of the loop's state.
  checkpoints,  // They need that in `Slices::Loop::advance`.
};

class Slices {
 public:
  /// The subject has no jumps but its loops' exits. It throws `NotDifferentiable`.
  Slices(const Activity& activity, Findings findings);

  struct Loop {
    Order order;
    Slice advance = {};
  };

  /// What is computed at the start of a block's sweep. The kernel's body has the owner `no_value`.
  const Slice& before_sweep(Value owner, bool is_else) const {
    return slices_.at({owner, is_else});
  }
  const Loop& loop(Value value) const { return loops_.at(value); }
  const std::map<Value, Loop>& loops() const { return loops_; }
  /// A limit on its iterations, if one is known.
  std::optional<std::int64_t> most_trips(Value loop) const;
  /// Whether the sweep has work to do at an instruction, or inside it.
  bool matters(Value value) const { return matters_[value]; }
  /// The innermost statement around an instruction, or `no_value`.
  Value parent_of(Value value) const { return parents_[value]; }
  /// Whether the adjoint reads what a parameter held before the launch.
  bool needs_old(int parameter) const;

  const Activity& activity;
  const Findings findings;
  const std::vector<Usage>& usages = findings.arrays;
  std::vector<Passage> passages;  // For each array.
  /// The values that come from memory which the kernel writes. A first run puts them in a log.
  Block logged;
  Slice first_run;
  /// For each array, whether that run repeats the writes to it.
  std::vector<bool> is_rewritten;

 private:
  Passage passage_of(int array) const;
  void mark(const Block& block, Value parent);
  Block demands_of(Value value);
  Block demands_in(const Block& block);
  Block plan_loop(Value value);
  Block close(const Block& block, Value owner, Block pending, bool follows_state, Slice& slice);
  void add_inputs(Value node, Block& pending) const;
  bool is_sum(Value loop, Value join) const;
  std::set<int> totals_in(Value loop) const;
  bool is_order_free(Value loop) const;
  void plan_first_run();
  void refuse_atomic(Value value) const;
  void refuse_unlike_stores() const;

  const Program& program_ = activity.program;
  const ir::Joins& joins_ = activity.joins;
  std::vector<bool> matters_, is_needed_;
  std::vector<Value> parents_;
  bool has_shared_changes_ = false;  // Whether lanes hand cotangents to each other through memory.
  std::map<std::pair<Value, bool>, Slice> slices_;
  std::map<Value, Loop> loops_;
};

}  // namespace lanewise::detail::derive
