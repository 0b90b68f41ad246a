#include "grid/call.hpp"

#include <algorithm>

#include "core/report.hpp"
#include "runtime/launch/kernel_state.hpp"

namespace lanewise::detail::grid {
namespace {

std::string describe(const Triple& triple, int rank) { return to_string(to_shape(triple, rank)); }

/// Counted from 1 as the user gave them, with all the planes of a grid as one.
int number_of(const std::vector<ElementType>& written, int position) {
  int number = 0;
  while (position >= 0) position -= static_cast<int>(written[number++].fields.size());
  return number;
}

/// `role` and `number` name the grid, as in "argument 2".
void require_match(const Recipe& recipe, const GridState& grid, const GridState& first,
                   const char* role, int number) {
  const auto name = [&] { return fmt::format("{}: {} {}", recipe.describe(), role, number); };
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

Call::Call(const Recipe& its_recipe, std::span<const StencilArgument> its_arguments,
           std::vector<GridState*> its_targets)
    : recipe(its_recipe), arguments(its_arguments), targets(std::move(its_targets)) {
  const GridState& first = geometry();
  std::vector<Argument> values;
  for (const StencilArgument& argument : arguments) values.push_back(argument.value);
  CheckedArguments(recipe.values).check(first.device, values);

  for (const int k : recipe.fields) {
    const GridState& grid = *arguments[k].grid;
    const int number = number_of(recipe.written_parameters, k);
    require_match(recipe, grid, first, "argument", number);
    if (std::ranges::any_of(axes,
                            [&](int axis) { return recipe.radius[k][axis] > grid.halo[axis]; })) {
      throw ValueError(fmt::format("{} reads argument {} up to {} cells away, but its halo is {}.",
                                   recipe.describe(), number, describe(recipe.radius[k], grid.rank),
                                   describe(grid.halo, grid.rank)),
                       "make the grid with a halo at least that wide.");
    }
  }
  for (int k = 0; k < std::ssize(targets); ++k) {
    const int number = number_of(recipe.written_results, k);
    require_match(recipe, *targets[k], first, "target", number);
    if (std::ranges::count(targets, targets[k]) > 1) {
      throw ValueError(
          fmt::format("{}: target {} gets more than one result.", recipe.describe(), number),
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
