// The stencils that a derivative is made of. They name their arrays and values by *slot*: first
// come the parameters of the user's stencil, then its targets, and then the derivative's own.
#pragma once

#include <algorithm>
#include <map>
#include <set>

#include "grid/planner.hpp"

namespace lanewise::detail::grid {

struct Stage {
  bool reads(int slot) const { return std::ranges::count(inputs, slot) != 0; }
  /// The arrays and values of one step.
  int size() const { return static_cast<int>(inputs.size() + outputs.size()); }
  /// Whether it runs on the cells of stored halos too: see `Readers`.
  bool is_wide() const { return stencil->recipe.inset.has_value(); }

  std::shared_ptr<StencilState> stencil;
  std::vector<int> inputs;   // For each parameter.
  std::vector<int> outputs;  // For each result.
};

/// Builds a stage's code. The stage takes only the slots that its results turn out to need.
class StageWriter {
 public:
  enum class Kind : std::uint8_t {
    state,          // The next step reads it.
    state_if_read,  // The same, and it is dropped if no other result needs it.
    sum,            // Only this result reads it.
    plain,          // In a pass of several steps, a tap.
  };

  /// The stage is wide if there is an inset.
  StageWriter(const Recipe& origin, int rank, std::optional<Triple> inset = {});

  ir::Expr read(int slot, DType type, const Triple& at = {});
  /// The same for a slot that has another array for each step.
  ir::Expr read_feed(int slot, DType type, const Triple& at);
  ir::Expr value(int slot, const ElementType& element, int field);
  /// `Op::index` or `Op::lane_count`, on one of z, y and x.
  ir::Expr query(Op op, int axis);
  void write(int slot, ir::Value value, Kind kind);

  Stage finish();

  ir::Builder out;

 private:
  struct Result {
    int slot, array;
    Kind kind;
  };

  int array_for(int slot, Role role, const ElementType& element);
  std::vector<Result> needed(const ir::Program& program) const;
  /// Gives the stage its slots, and the program the arrays of a recipe.
  void arrange(ir::Program& program, const std::vector<Result>& results, Stage& stage) const;

  int rank_;
  std::optional<Triple> inset_;
  std::map<int, int> arrays_;  // By slot.
  std::set<int> feeds_;
  std::vector<Result> results_;
};

}  // namespace lanewise::detail::grid
