// The calling thread's stack: how much is left, and running work that needs more.
#pragma once

#include <cstddef>
#include <functional>

namespace lanewise::detail {

/// The bytes left on this thread's stack. Where that is unknown, as on a fiber, it is the largest
/// `std::size_t`.
std::size_t stack_left();

/// Calls `work` with at least `bytes` of stack, on a new thread if this one lacks them, and waits.
/// What it throws is thrown here.
void with_stack(std::size_t bytes, const std::function<void()>& work);

/// The same, always on a new thread.
void on_new_thread(std::size_t bytes, const std::function<void()>& work);

/// Enough stack for a compiler that is given this much source. They recurse along chains of
/// operations, and into nested blocks.
inline std::size_t stack_to_compile(std::size_t source_bytes) {
  return (std::size_t{4} << 20) + 64 * source_bytes;
}

}  // namespace lanewise::detail
