#include "grid/call.hpp"

#include <algorithm>

#include "core/report.hpp"
#include "runtime/kernel_state.hpp"

namespace lanewise::detail::grid {
namespace {

std::string describe(const Triple& triple, int rank) { return to_string(to_shape(triple, rank)); }

void require_kinds(const Recipe& recipe, std::span<const StencilArgument> arguments) {
  if (std::ssize(arguments) != recipe.program.parameter_count) {
    throw TypeError(fmt::format("{} takes {} arguments, but {} were given.", recipe.describe(),
                                recipe.program.parameter_count, arguments.size()),
                    "pass the targets or the number of steps, and then one for each parameter.");
  }
  for (int k = 0; k < std::ssize(arguments); ++k) {
    const bool is_field = recipe.is_field(k);
    if (is_field == (arguments[k].grid != nullptr)) continue;
    throw TypeError(
        fmt::format(
            "{}: argument {} is {}.", recipe.describe(), k + 1,
            is_field ? "a field, but is not given a grid" : "one value, but is given a grid"),
        "pass a grid for each Near, and a number or a one-element array for each value.");
  }
}

/// `role` and `position` name the grid, as in "argument 2".
void require_match(const Recipe& recipe, const GridState& grid, DType type, const GridState& first,
                   const char* role, int position) {
  const auto name = [&] { return fmt::format("{}: {} {}", recipe.describe(), role, position + 1); };
  if (grid.type != type) {
    throw TypeError(fmt::format("{} is a grid of {}, where the stencil has {}.", name(),
                                lanewise::to_string(grid.type), lanewise::to_string(type)),
                    "use a grid of that type, or change the stencil's.");
  }
  if (recipe.rank != 0 && grid.rank != recipe.rank) {
    throw TypeError(fmt::format("{} has the shape {}, but the stencil has {} axes.", name(),
                                describe(grid.whole, grid.rank), recipe.rank),
                    "give one offset for each axis of the grid.");
  }
  if (grid.rank != first.rank || grid.whole != first.whole) {
    throw ValueError(
        fmt::format("{} has the shape {}, and the first target {}.", name(),
                    describe(grid.whole, grid.rank), describe(first.whole, first.rank)),
        "give all the grids one shape; their halos may differ.");
  }
  if (&grid.device != &first.device) {
    throw ValueError(fmt::format("{} is on {}, and the first target on {}.", name(),
                                 grid.device.info.name, first.device.info.name),
                     "put all the grids on one device.");
  }
  if (grid.comm.ranks() != first.comm.ranks() && grid.comm.size() + first.comm.size() > 2) {
    throw ValueError(name() + " has another communicator than the first target.",
                     "give all the grids the same one.");
  }
}

}  // namespace

std::vector<GridState*> Call::updated_grids(const Recipe& recipe,
                                            std::span<const StencilArgument> arguments) {
  require_kinds(recipe, arguments);
  if (recipe.results.size() > recipe.fields.size()) {
    throw TypeError(fmt::format("{} has {} results, but only {} fields for advance to update.",
                                recipe.describe(), recipe.results.size(), recipe.fields.size()),
                    "call apply, with a target for each result.");
  }
  std::vector<GridState*> grids(recipe.results.size());
  for (std::size_t k = 0; k < grids.size(); ++k) grids[k] = arguments[recipe.fields[k]].grid;
  return grids;
}

Call::Call(const Recipe& its_recipe, std::span<const StencilArgument> its_arguments,
           std::vector<GridState*> its_targets)
    : recipe(its_recipe), arguments(its_arguments), targets(std::move(its_targets)) {
  require_kinds(recipe, arguments);
  if (targets.size() != recipe.results.size()) {
    throw TypeError(fmt::format("{} has {} results, but is given {} targets.", recipe.describe(),
                                recipe.results.size(), targets.size()),
                    "pass one target for each result.");
  }
  const GridState& first = geometry();
  std::vector<Argument> values;
  for (const StencilArgument& argument : arguments) values.push_back(argument.value);
  CheckedArguments(recipe.values).check(first.device, values);

  for (const int k : recipe.fields) {
    const GridState& grid = *arguments[k].grid;
    require_match(recipe, grid, recipe.type_of(k), first, "argument", k);
    if (std::ranges::any_of(axes,
                            [&](int axis) { return recipe.radius[k][axis] > grid.halo[axis]; })) {
      throw ValueError(fmt::format("{} reads argument {} up to {} cells away, but its halo is {}.",
                                   recipe.describe(), k + 1, describe(recipe.radius[k], grid.rank),
                                   describe(grid.halo, grid.rank)),
                       "make the grid with a halo at least that wide.");
    }
  }
  for (int k = 0; k < std::ssize(targets); ++k) {
    require_match(recipe, *targets[k], recipe.results[k], first, "target", k);
    if (std::ranges::count(targets, targets[k]) > 1) {
      throw ValueError(
          fmt::format("{}: target {} gets more than one result.", recipe.describe(), k + 1),
          "give each result a grid of its own.");
    }
  }
}

std::vector<const GridLayout*> Call::layouts() const {
  std::vector<const GridLayout*> all;
  all.reserve(arguments.size() + targets.size());
  for (const StencilArgument& argument : arguments) all.push_back(argument.grid);
  all.insert(all.end(), targets.begin(), targets.end());
  return all;
}

int Call::readers_of(const GridState& target) const {
  const ArrayRef cells = target.cells();
  return static_cast<int>(std::ranges::count_if(arguments, [&](const StencilArgument& argument) {
    const ArrayRef* array = argument.value.array;
    return argument.grid == &target ||
           (array != nullptr &&
            (array->allocation == cells.allocation || share_bytes(*array, cells)));
  }));
}

}  // namespace lanewise::detail::grid
