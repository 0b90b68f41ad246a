// Computes a slice of a subject's values again, as often as a backward sweep wants them.
#pragma once

#include <functional>

#include "derive/draft.hpp"
#include "derive/slices.hpp"

namespace lanewise::detail::derive {

/// What a sweep and the run before it have in common. A join is a variable.
class Replayer {
 public:
  Replayer(const Slices& slices, Draft& draft);
  virtual ~Replayer() = default;
  Replayer(const Replayer&) = delete;
  Replayer& operator=(const Replayer&) = delete;

 protected:
  /// Emits one instruction that has no blocks.
  virtual Value replay_single(Value value) = 0;
  /// Emits a loop of a slice. `is_outermost` tells whether it is directly in the slice's block.
  virtual void replay_loop(Value loop, const Slice& slice, bool is_outermost) = 0;

  /// Emits the members of a block, but not its `yield`.
  void replay(const Block& block, const Slice& slice, bool is_outermost = false);
  /// Gives the values that a block yields to the joins that are members.
  void pass_on(const Block& block, const Slice& slice);
  /// Emits a loop with the part of its state that is in `slice`, and gives its iterations. `body`
  /// replays its members.
  Expr run_loop(Value loop, const Slice& slice, const std::function<void()>& body);
  /// Sets the counter, for code that is emitted outside `run_loop`.
  void enter(Value loop, Expr iteration);
  /// The members among a statement's joins.
  Block joins_in(Value owner, const Slice& slice) const;
  DType count_type(Value loop) const;

  /// The latest that was emitted for a value of the subject.
  Expr primal(Value value) { return out.at(values[value]); }
  Instr translated(const Instr& instr) const;

  const Slices& slices;
  const Activity& activity = slices.activity;
  const Program& in = activity.program;
  const ir::Joins& joins = activity.joins;
  Draft& draft;
  ir::Builder& out = draft.out;
  Block values;      // For each instruction and join.
  Block iterations;  // For each loop that is open, how many came before this one.
};

}  // namespace lanewise::detail::derive
