// Fetches the factors that a loop loads for a later iteration: by the copy engine if there is one,
// and else into registers. Warpgroups' products then run on while the loop goes round.
#pragma once

#include <memory>

#include "passes/tiles/copies.hpp"
#include "passes/tiles/plan.hpp"

namespace lanewise::detail::passes {

class Pipelines {
 public:
  /// Emits what the kernel starts with. `new_values` has the group's value for each single value of
  /// the source, as far as that has been expanded.
  Pipelines(const TileSides& sides, const TilePlan& plan, Group& group, const Block& new_values);
  void end_kernel();

  /// Whether a loop goes round while the product that gives this part of its state runs.
  bool runs_on(Value join) const;
  bool has_running_products(Value statement) const;

  // Each takes any statement, and does nothing unless it is a loop with a pipeline.
  void before(Value statement);
  void start_iteration(Value statement);
  void end_iteration(Value statement);
  void after(Value statement);

  /// At a load. Gives its tile if that has been fetched into registers.
  std::optional<Registers> take(Value load, const TileAccess& access);
  /// Once that tile is in shared memory.
  void fetch_next(Value load);
  /// After the last use of a factor that was copied.
  void release(Value load) { after(load); }

  /// The factors that are in shared memory, by their positions in `TilePlan::staged`.
  std::map<int, SharedTile> factors;

 private:
  /// The factors that one ring serves: those of a loop, or a single load outside any.
  struct Copied {
    std::vector<int> staged = {};
    std::unique_ptr<CopyRing> ring = {};
  };

  void signal_all(ir::Signal kind);
  const CopyRing* ring_of(Value owner) const;
  void await_stage(Value owner);
  int lead_of(Value loop) const;
  void fill_stage(Value loop, Expr counter, int ahead);
  Registers fetch(Value load, Expr counter, int ahead);
  std::pair<Expr, Expr> iteration_after(Value loop, Expr counter, int ahead) const;
  Value foreseen(Value value, Value loop, Expr counter);
  TileAccess access_at(Value load, Expr counter, Value wanted = ir::no_value);
  Expr known(Value value) const { return out_.at(new_values_[value]); }

  const TileSides& sides_;
  const Program& in_ = sides_.program;
  const TilePlan& plan_;
  Group& group_;
  ir::Builder& out_ = group_.out;
  const Block& new_values_;
  std::map<Value, Copied> copied_;
  std::map<Value, Registers> fetched_;  // Variables, by load.
  int signals_ = -1, signal_count_ = 0;
};

}  // namespace lanewise::detail::passes
