// The way in which the higher layers launch a user's kernel, or one of the library's.
#pragma once

#include "runtime/launch/library_call.hpp"

namespace lanewise::detail {

/// Obeys this thread's reproducible scope.
void launch_kernel(KernelState& kernel, DeviceState& device, const LaunchCounts& counts,
                   std::span<const Argument> arguments);

/// As `lw::launch_generic`. At least one argument is an array.
template <class Body, class... Args>
void launch_library(const LibraryOptions& options, const Shape& counts, Body body,
                    const Args&... args) {
  LibraryLaunch launch(options, counts);
  launch.run(*launch.call().find_kernel(body, args...), launch_kernel);
}

}  // namespace lanewise::detail
