#include "grid/plane_call.hpp"

#include <algorithm>

#include "core/report.hpp"

namespace lanewise::detail::grid {
namespace {

/// As in kernels, types with the same numbers are interchangeable.
void require_alike(const Recipe& recipe, const Cells& grid, const ElementType& wanted,
                   const char* role, std::size_t position) {
  const ElementType& held = grid.type.element;
  if (std::ranges::equal(held.fields, wanted.fields, {}, &Field::type, &Field::type)) return;
  throw TypeError(fmt::format("{}: {} {} is a grid of {}, where the stencil has {}.",
                              recipe.describe(), role, position + 1, held.name, wanted.name),
                  "use a grid of that type, or change the stencil's.");
}

}  // namespace

PlaneCall::PlaneCall(const Recipe& recipe, std::span<const GivenArgument> given,
                     const std::vector<Cells*>* given_targets) {
  if (given.size() != recipe.written_parameters.size()) {
    throw TypeError(fmt::format("{} takes {} arguments, but {} were given.", recipe.describe(),
                                recipe.written_parameters.size(), given.size()),
                    "pass the targets or the number of steps, and then one for each parameter.");
  }
  std::vector<Cells*> grids;
  for (std::size_t k = 0; k < given.size(); ++k) {
    Cells* const grid = given[k].grid;
    if (recipe.is_field(static_cast<int>(arguments.size())) != (grid != nullptr)) {
      throw TypeError(
          fmt::format("{}: argument {} is {}.", recipe.describe(), k + 1,
                      grid == nullptr ? "a field, but is not given a grid"
                                      : "one value, but is given a grid"),
          "pass a grid for each Near, and a number or a one-element array for each value.");
    }
    if (grid == nullptr) {
      arguments.push_back({nullptr, given[k].value});
      continue;
    }
    require_alike(recipe, *grid, recipe.written_parameters[k], "argument", k);
    grids.push_back(grid);
    for (GridState* plane : grid->planes) arguments.push_back({plane, given[k].value});
  }

  const std::size_t results = recipe.written_results.size();
  if (given_targets == nullptr && results > grids.size()) {
    throw TypeError(fmt::format("{} has {} results, but only {} fields for advance to update.",
                                recipe.describe(), results, grids.size()),
                    "call apply, with a target for each result.");
  }
  if (given_targets != nullptr && results != given_targets->size()) {
    throw TypeError(fmt::format("{} has {} results, but is given {} targets.", recipe.describe(),
                                results, given_targets->size()),
                    "pass one target for each result.");
  }
  for (std::size_t k = 0; k < results; ++k) {
    Cells* const grid = (given_targets != nullptr ? *given_targets : grids)[k];
    require_alike(recipe, *grid, recipe.written_results[k], "target", k);
    written_.push_back(grid);
    targets.insert(targets.end(), grid->planes.begin(), grid->planes.end());
    if (std::ranges::count(grids, grid) == 0) grids.push_back(grid);
  }
  for (Cells* grid : grids) grid->split();
}

void PlaneCall::finish() const {
  for (Cells* grid : written_) grid->join();
}

}  // namespace lanewise::detail::grid
