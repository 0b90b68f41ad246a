// Several threads on one large piece of host memory, which one thread cannot move at full speed.
#pragma once

#include <cstddef>
#include <functional>

namespace lanewise::detail {

/// Calls `work(thread, threads)` on a power of two of threads: at most `most`, one a core, and
/// fewer where addresses are short. It returns or throws only when all have ended.
void on_host_threads(std::size_t most, const std::function<void(std::size_t, std::size_t)>& work);

/// As `memcpy`.
void copy_bytes(void* target, const void* source, std::size_t bytes);

}  // namespace lanewise::detail
