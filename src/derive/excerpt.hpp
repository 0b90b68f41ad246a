// What the kernels share that take over some of an adjoint's atomics. They run before it, on other
// lanes, and compute the atomics' terms again.
#pragma once

#include <functional>
#include <set>

#include "derive/adjoint.hpp"
#include "ir/joins.hpp"
#include "passes/rewriter.hpp"

namespace lanewise::detail::derive {

/// An atomic is worth this many operations that are done again.
inline constexpr int atomic_cost = 40;

/// All that an atomic needs, with the statements around it.
using Excerpt = std::set<Value>;

class ExcerptFinder {
 public:
  /// The adjoint may change the `own` arrays, but no lane reads what another writes there.
  ExcerptFinder(const Program& its_program, const std::set<int>& own);

  /// Nothing unless any lane can compute it before the launch. It takes only the counters of the
  /// loops around the atomic.
  std::optional<Excerpt> find(Value atomic) const;
  /// From the outside in.
  Block loops_around(Value value) const;

  const Program& program;
  const ir::Joins joins;

 private:
  Block parents_;
  std::set<Value> early_loads_;  // They see what the launch started with.
};

/// Writes such a kernel. It has no groups, and only reads its arrays until it is told otherwise.
class ExcerptWriter : public passes::Rewriter {
 public:
  ExcerptWriter(const ExcerptFinder& finder, const std::map<int, Slot>& slots);

  Draft draft{out};

 protected:
  /// Emits the members as the adjoint's lane `lane` would run them. A loop's body comes once, for
  /// the counter that `new_value` has. `act(atomic)` stands for each atomic.
  void emit_excerpt(const Excerpt& excerpt, const std::vector<Expr>& lane,
                    const std::function<void(Value)>& act);
  /// The same for one instruction that has no blocks.
  Value emit_member(const Instr& instr, const std::vector<Expr>& lane);
  /// This kernel's own position.
  Expr position(int axis) { return out.query(Op::index, int32, axis); }
  /// The size of the adjoint's launch.
  Expr lanes_on(int axis, DType type = int32) {
    return draft.ask({Slot::Kind::lanes, 0, axis}, type);
  }

 private:
  const ir::Joins& joins_;
};

Program without(const Program& program, const std::set<Value>& atomics);

}  // namespace lanewise::detail::derive
