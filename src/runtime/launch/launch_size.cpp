#include "runtime/launch/launch_size.hpp"

#include "core/report.hpp"
#include "runtime/device/device_state.hpp"

namespace lanewise::detail {
namespace {

using lanewise::to_string;

void require_form(const ir::Interface& kernel, const LaunchCounts& counts, std::int64_t rank) {
  if (counts.in_groups && kernel.group.rank() == 0) {
    throw ValueError(kernel.describe() + " is launched by groups, but states no group size.",
                     "give the kernel the option {.group = {256}}, or launch it by lanes.");
  }
  if (rank != kernel.rank) {
    throw ValueError(
        fmt::format("{} has a launch of rank {}, but is given {} sizes.", kernel.describe(),
                    kernel.rank, rank),
        "give one size for each axis of lw::index, as in launch({rows, columns}, ...).");
  }
}

}  // namespace

Shape lanes_of(const ir::Interface& kernel, const LaunchCounts& counts, bool any_rank) {
  const std::int64_t total = counts.sizes.size();
  Shape lanes = any_rank ? Shape(total) : counts.sizes;
  require_form(kernel, counts, lanes.rank());
  for (int axis = 0; axis < kernel.group.rank(); ++axis) {
    if (counts.in_groups && __builtin_mul_overflow(lanes[axis], kernel.group[axis], &lanes[axis])) {
      throw ValueError(
          fmt::format("{}: {} groups of {} are more than 2^63 - 1 lanes.", kernel.describe(),
                      to_string(counts.sizes), to_string(kernel.group)),
          "launch fewer groups.");
    }
    if (kernel.cooperative && lanes[axis] % kernel.group[axis] != 0) {
      throw ValueError(
          fmt::format("{}: the launch {} is not a multiple of the group size {}, and the lanes of "
                      "a group work together.",
                      kernel.describe(), to_string(counts.sizes), to_string(kernel.group)),
          "round the launch up, or use lw::Groups, and guard the accesses with lw::if_.");
    }
  }
  if (counts.in_groups) lanes.size();
  return lanes;
}

void check_indirect(const ir::Interface& kernel, const LaunchCounts& counts,
                    const DeviceState& device) {
  const ArrayRef& array = *counts.on_device;
  require_form(kernel, counts, array.layout.shape.size());
  if (&array.allocation->device != &device) {
    throw ValueError(
        fmt::format("{}: the counts are on {}, but the launch is on {}.", kernel.describe(),
                    array.allocation->device.info.name, device.info.name),
        "put them on the arguments' device.");
  }
}

}  // namespace lanewise::detail
