// Grids of complex numbers. Each is two real grids, and a stencil sees a field for each part, so
// the schedules, the halos and the derivatives know only real numbers.
#pragma once

#include <span>

#include "grid/grid_state.hpp"
#include "grid/recipe.hpp"

namespace lanewise::detail::grid {

/// What a grid of real parts needs to be a complex one. A tensor has both parts side by side, so
/// while views exist, the cells are also kept in that form, which is then the current one.
class ComplexCells {
 public:
  ComplexCells(GridState& real_parts, const GridOptions& options);

  /// With the halo.
  Tensor view();
  /// Before and after work on the two grids. The second is only for work that writes them.
  void split();
  void join();

  GridState& re;
  GridState im;

 private:
  std::mutex mutex_;
  ArrayRef pairs_;
};

/// A stencil's call, with two arguments or targets for each complex grid.
struct CallInParts {
  /// Without targets, the results replace the first grids. Throws unless the counts and the
  /// types are the stencil's.
  CallInParts(const Recipe& recipe, std::span<const StencilArgument> given,
              const std::vector<GridState*>* given_targets);
  /// Brings the targets' views up to date.
  void finish() const;

  std::vector<StencilArgument> arguments;
  std::vector<GridState*> targets;
};

}  // namespace lanewise::detail::grid
