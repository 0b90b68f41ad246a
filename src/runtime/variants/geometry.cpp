#include "runtime/variants/geometry.hpp"

#include <algorithm>
#include <bit>

#include "core/report.hpp"

namespace lanewise::detail {
namespace {

std::int64_t divide_up(std::int64_t a, std::int64_t b) { return (a - 1) / b + 1; }

std::int64_t power_to_cover(std::int64_t size, std::int64_t most) {
  return static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(std::min(size, most))));
}

}  // namespace

Geometry choose_groups(const ir::Interface& kernel, const Target& target, const Shape& lanes,
                       bool whole_subgroups) {
  const int last = lanes.rank() - 1;
  Shape threads = lanes;
  for (int axis = 0; axis <= last; ++axis) {
    const int each = kernel.widening.lanes[axis];
    const int phase = axis == last ? kernel.widening.phase : 0;
    threads[axis] = (lanes[axis] - 1) / each + ((lanes[axis] - 1) % each + phase) / each + 1;
  }
  Geometry geometry{lanes, kernel.group, threads};
  if (kernel.group.rank() == 0) {
    // Narrow groups must not make a launch outgrow the grid that the usual ones fit.
    const bool fits = divide_up(threads[last], kernel.row_threads) <= target.max_grid[0];
    const std::int64_t row_threads = fits ? kernel.row_threads : ir::Interface().row_threads;
    geometry.group = threads;
    std::int64_t left =
        kernel.hardware_lanes != 0 ? kernel.hardware_lanes : target.default_group_lanes;
    for (int axis = last; axis >= 0; --axis) {
      geometry.group[axis] =
          power_to_cover(threads[axis], axis == last ? std::min(left, row_threads) : left);
      if (axis == last && whole_subgroups)
        geometry.group[axis] =
            std::max<std::int64_t>(geometry.group[axis], target.max_subgroup_size);
      left /= geometry.group[axis];
    }
    geometry.group[last] *= left;
  }
  for (int axis = 0; axis <= last; ++axis)
    geometry.groups[axis] = divide_up(threads[axis], geometry.group[axis]);
  return geometry;
}

bool needs_folding(const Geometry& geometry, const Target& target) {
  const int rank = geometry.groups.rank();
  if (target.placement != Placement::hardware) return false;
  if (rank > 3) return true;
  for (int axis = 0; axis < rank; ++axis) {
    if (geometry.groups[rank - 1 - axis] > target.max_grid[axis]) return true;
  }
  return false;
}

void place_on_grid(Geometry& geometry, const ir::Interface& kernel, const Target& target,
                   bool folded) {
  if (target.placement != Placement::hardware) return;
  const int rank = geometry.groups.rank();
  if (kernel.shares_groups) {
    geometry.grid[0] = static_cast<std::uint32_t>(
        std::min<std::int64_t>(geometry.groups.size(), target.resident_groups));
    return;
  }
  if (!folded) {
    if (needs_folding(geometry, target)) internal_error("widening made a launch outgrow the grid");
    for (int axis = 0; axis < rank; ++axis)
      geometry.grid[axis] = static_cast<std::uint32_t>(geometry.groups[rank - 1 - axis]);
    return;
  }
  // Even rows, so that few groups are left over.
  const std::int64_t total = geometry.groups.size();
  const std::int64_t rows = divide_up(total, target.max_grid[0]);
  const std::int64_t z = divide_up(rows, target.max_grid[1]);
  if (z > target.max_grid[2]) {
    throw Unsupported(
        fmt::format("{}: the launch {} has {} groups, and the device's grid holds {} x {} x {}.",
                    kernel.describe(), to_string(geometry.lanes), total, target.max_grid[0],
                    target.max_grid[1], target.max_grid[2]),
        "split the launch, or loop inside the kernel.");
  }
  const std::int64_t y = divide_up(rows, z);
  geometry.grid[0] = static_cast<std::uint32_t>(divide_up(total, y * z));
  geometry.grid[1] = static_cast<std::uint32_t>(y);
  geometry.grid[2] = static_cast<std::uint32_t>(z);
}

bool needs_subgroups(const ir::Program& program) {
  return program.any_of(program.body, [](const ir::Instr& instr) {
    return ir::has(instr.op, ir::trait::subgrouped);
  });
}

}  // namespace lanewise::detail
