// One pass of a stencil over arrays, whoever owns them: its depth, its halos and its launches.
#pragma once

#include "grid/halo.hpp"
#include "grid/planner.hpp"

namespace lanewise::detail::grid {

class Stepping {
 public:
  /// `grids` has a layout for each parameter, or null for a value, and then for each result.
  Stepping(StencilState& stencil, std::vector<const GridLayout*> grids);

  /// The steps that one pass may take, given the boundaries and the margins.
  int deepest_pass() const;
  /// For at most `most` steps, and the same number on every rank.
  std::shared_ptr<Schedule> schedule(int most) const;
  /// One step, for a device that can neither compile that nor find it in a file.
  std::shared_ptr<Schedule> general_schedule() const;
  /// What a pass of `steps` needs around the cells of a field.
  Halo halo(int field, const ArrayRef& cells, const Schedule& schedule, int steps) const;
  /// Fills the halos, and computes. `arguments` are as `Pass` takes them.
  void run(Schedule& schedule, int steps, std::span<const Halo> halos,
           std::span<const Argument> arguments) const;
  const GridLayout& geometry() const { return *grids_.back(); }

 private:
  StencilState& stencil_;
  const Recipe& recipe_;
  std::vector<const GridLayout*> grids_;
  Setting setting_;
};

}  // namespace lanewise::detail::grid
