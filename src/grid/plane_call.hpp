// Turns a stencil's call on the user's grids into one on their planes.
#pragma once

#include "grid/cells.hpp"
#include "grid/recipe.hpp"

namespace lanewise::detail::grid {

class PlaneCall {
 public:
  /// Without targets, the results replace the first grids. Throws unless the counts and the
  /// types are the stencil's.
  PlaneCall(const Recipe& recipe, std::span<const GivenArgument> given,
            const std::vector<Cells*>* given_targets);
  /// Brings the targets' views up to date.
  void finish() const;

  std::vector<StencilArgument> arguments;
  std::vector<GridState*> targets;

 private:
  std::vector<Cells*> written_;
};

}  // namespace lanewise::detail::grid
