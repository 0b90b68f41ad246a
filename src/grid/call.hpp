// Checks the grids that a stencil is given.
#pragma once

#include "grid/grid_state.hpp"
#include "grid/recipe.hpp"

namespace lanewise::detail::grid {

/// The arguments of one `apply` or `advance`.
struct Call {
  /// They come from a `PlaneCall`. Throws unless they suit each other.
  Call(const Recipe& its_recipe, std::span<const StencilArgument> its_arguments,
       std::vector<GridState*> its_targets);

  /// How many arguments read the memory of a target.
  int readers_of(const GridState& target) const;
  /// As `Stepping` takes them.
  std::vector<const GridLayout*> layouts() const;
  const GridState& geometry() const { return *targets[0]; }

  const Recipe& recipe;
  std::span<const StencilArgument> arguments;
  std::vector<GridState*> targets;
};

}  // namespace lanewise::detail::grid
