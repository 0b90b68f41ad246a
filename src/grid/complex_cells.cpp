#include "grid/complex_cells.hpp"

#include <algorithm>

#include "core/report.hpp"
#include "lanewise/tensor/complex.hpp"
#include "lang/boundary_rules.hpp"
#include "runtime/submit.hpp"
#include "tensor/graph/storage.hpp"

namespace lanewise::detail::grid {
namespace {

Tensor padded(const GridState& grid) { return grid.view(grid.padded()); }

void require_alike(const Recipe& recipe, const GridState& grid, bool is_complex, DType part,
                   const char* role, std::size_t position) {
  const DType type = is_complex ? promote(part, complex64) : part;
  if (grid.dtype() == type) return;
  throw TypeError(
      fmt::format("{}: {} {} is a grid of {}, where the stencil has {}.", recipe.describe(), role,
                  position + 1, to_string(grid.dtype()), to_string(type)),
      "use a grid of that type, or change the stencil's.");
}

}  // namespace

ComplexCells::ComplexCells(GridState& real_parts, const GridOptions& options)
    : re(real_parts), im(re.device, options) {
  for (const int axis : axes) {
    for (Boundary* side : {&im.edges[axis].before, &im.edges[axis].after}) {
      if (rule_of(*side).kind == BoundaryRule::Kind::constant)
        *side = Boundary::constant({im.type, 0});
    }
  }
}

Tensor ComplexCells::view() {
  const std::lock_guard lock(mutex_);
  if (pairs_.allocation == nullptr) {
    const RecordingScope paused(nullptr);  // It is filled once, not at each launch of a graph.
    pairs_ = make_complex(padded(re), padded(im)).evaluated();
  }
  return Storage::wrap(pairs_);
}

// A graph always goes through the pairs, since a view may be taken between two of its launches.
void ComplexCells::split() {
  if (const std::lock_guard lock(mutex_); pairs_.allocation == nullptr && !is_recording()) return;
  {
    const Tensor pairs = view();
    padded(re).assign(real(pairs));
    padded(im).assign(imag(pairs));
  }
  const std::lock_guard lock(mutex_);
  if (pairs_.allocation.use_count() == 1 && !is_recording()) pairs_ = {};
}

void ComplexCells::join() {
  if (const std::lock_guard lock(mutex_); pairs_.allocation == nullptr) return;
  view().assign(make_complex(padded(re), padded(im)));
}

CallInParts::CallInParts(const Recipe& recipe, std::span<const StencilArgument> given,
                         const std::vector<GridState*>* given_targets) {
  if (given.size() != recipe.complex_parameters.size()) {
    throw TypeError(fmt::format("{} takes {} arguments, but {} were given.", recipe.describe(),
                                recipe.complex_parameters.size(), given.size()),
                    "pass the targets or the number of steps, and then one for each parameter.");
  }
  std::vector<GridState*> grids;
  for (std::size_t k = 0; k < given.size(); ++k) {
    const int own = static_cast<int>(arguments.size());
    GridState* const grid = given[k].grid;
    if (recipe.is_field(own) != (grid != nullptr)) {
      throw TypeError(
          fmt::format("{}: argument {} is {}.", recipe.describe(), k + 1,
                      grid == nullptr ? "a field, but is not given a grid"
                                      : "one value, but is given a grid"),
          "pass a grid for each Near, and a number or a one-element array for each value.");
    }
    arguments.push_back(given[k]);
    if (grid == nullptr) continue;
    require_alike(recipe, *grid, recipe.complex_parameters[k], recipe.type_of(own), "argument", k);
    grids.push_back(grid);
    if (grid->complex != nullptr) arguments.push_back({&grid->complex->im, given[k].value});
  }

  const std::size_t results = recipe.complex_results.size();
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
    GridState* const grid = (given_targets != nullptr ? *given_targets : grids)[k];
    require_alike(recipe, *grid, recipe.complex_results[k], recipe.results[targets.size()],
                  "target", k);
    targets.push_back(grid);
    if (grid->complex != nullptr) targets.push_back(&grid->complex->im);
    if (std::ranges::count(grids, grid) == 0) grids.push_back(grid);
  }
  for (const GridState* grid : grids) {
    if (grid->complex != nullptr) grid->complex->split();
  }
}

void CallInParts::finish() const {
  for (const GridState* grid : targets) {
    if (grid->complex != nullptr) grid->complex->join();
  }
}

}  // namespace lanewise::detail::grid
