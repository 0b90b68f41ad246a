// Queues on a WebGPU device. They all feed its one timeline, so they never need to wait for each
// other.
#pragma once

#include "backends/webgpu/context.hpp"

namespace lanewise::detail::webgpu {

std::unique_ptr<Queue> create_queue(Context& context);

/// WebGPU cannot leave a buffer mapped while it is in use, so pinned memory is ordinary memory that
/// copies reach through the staging buffers. Returns null if it does not fit.
std::unique_ptr<Memory> allocate_pinned(std::size_t bytes);

}  // namespace lanewise::detail::webgpu
