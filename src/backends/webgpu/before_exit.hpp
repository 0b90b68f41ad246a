// A software adapter compiles a kernel when it first runs it, on a thread of its own, with LLVM.
// That makes static objects as it goes. They are younger than any exit handler of ours, so they are
// destroyed before it, under a compilation that is still running or yet to come.
//
// The one thing that `exit` does earlier is to destroy its thread's `thread_local` objects. So such
// an adapter's work is finished as a thread ends, if that thread loaded Lanewise or launched on it.
#pragma once

#include "backends/webgpu/timeline.hpp"

namespace lanewise::detail::webgpu {

/// The timeline must last until the process ends.
void finish_before_exit(Timeline& timeline);
/// Has this thread do so as it ends.
void watch_this_thread();

}  // namespace lanewise::detail::webgpu
