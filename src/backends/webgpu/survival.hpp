// wgpu-native has no way to report a failure of `wgpuQueueSubmit`, `wgpuDevicePoll` or the getters
// of a mapped range. They panic, which prints the cause, releases their locks and calls `abort`.
// Yet the first two are where a driver says that it has lost the device, so no test beforehand can
// tell. Its translator of shaders panics too, on some that are valid.
#pragma once

#include "core/system.hpp"

namespace lanewise::detail::webgpu {

/// Returns false if `call` aborted. It must make one call of wgpu-native, and own nothing.
inline bool survives(const std::function<void()>& call) { return os::survives_abort(call); }

}  // namespace lanewise::detail::webgpu
