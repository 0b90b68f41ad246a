// When a one-call job works on pinned host memory, so that nothing is copied to the device.
#pragma once

#include "runtime/launch/kernel_state.hpp"

namespace lanewise::detail {

/// The most bytes, and the most lanes.
inline constexpr std::int64_t small_job = 1 << 16;

/// Every access to host memory crosses the bus, so it suits only kernels that make few.
bool suits_host_memory(const ir::Program& kernel, const DeviceState& device,
                       const LaunchCounts& counts, std::int64_t bytes);

}  // namespace lanewise::detail
