// Checks the size of a launch against the kernel.
#pragma once

#include "ir/program.hpp"
#include "lanewise/runtime/array_ref.hpp"

namespace lanewise::detail {

/// The lanes of a launch whose counts the host gives. `any_rank` flattens them to one axis.
Shape lanes_of(const ir::Interface& kernel, const LaunchCounts& counts, bool any_rank);

/// Throws unless `counts.on_device` suits the kernel.
void check_indirect(const ir::Interface& kernel, const LaunchCounts& counts,
                    const DeviceState& device);

}  // namespace lanewise::detail
