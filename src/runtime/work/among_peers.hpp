// Puts a user's launch on another library's stream, or in the graph that is captured from it. That
// costs less than keeping order with events, as all other work on shared memory does.
#pragma once

#include <functional>

#include "runtime/work/recording.hpp"

namespace lanewise::detail {

/// Adds recorded work to the graph that is being captured from a stream.
void join_capture(void* stream, const std::shared_ptr<const Recording>& work);

/// Calls `launch` so that its work goes where the peers of these arrays now put theirs.
void launch_among_peers(DeviceState& device, std::span<const Touch> touches,
                        const std::function<void()>& launch);

}  // namespace lanewise::detail
