#include "core/stack.hpp"

#include <cstdint>
#include <exception>
#include <limits>

#include "core/report.hpp"
#include "core/system.hpp"

namespace lanewise::detail {

std::size_t stack_left() {
  thread_local const os::Stack stack = os::own_stack();
  const std::size_t left =
      reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0)) - stack.bottom;
  return left < stack.bytes ? left : std::numeric_limits<std::size_t>::max();
}

void with_stack(std::size_t bytes, const std::function<void()>& work) {
  const std::size_t left = stack_left();
  if (left >= bytes && left != std::numeric_limits<std::size_t>::max()) return work();
  on_new_thread(bytes, work);
}

void on_new_thread(std::size_t bytes, const std::function<void()>& work) {
  constexpr std::size_t unit = std::size_t{1} << 20;  // Some systems want whole pages.
  std::exception_ptr error;
  const auto guarded = [&] {
    try {
      work();
    } catch (...) {
      error = std::current_exception();
    }
  };
  if (!os::run_on_thread((bytes / unit + 1) * unit, std::cref(guarded))) {
    throw OutOfMemory(
        fmt::format("a thread with a stack of {} could not be started.", describe_bytes(bytes)),
        "free some host memory, or raise this process's limits on memory and threads.");
  }
  if (error) std::rethrow_exception(error);
}

}  // namespace lanewise::detail
