#include "core/stack.hpp"

#include <pthread.h>

#include <cstdint>
#include <exception>
#include <limits>

#include "core/report.hpp"

namespace lanewise::detail {
namespace {

struct Stack {
  std::uintptr_t bottom = 0;
  std::size_t bytes = 0;
};

Stack find_stack() {
  Stack stack;
#ifdef __linux__
  pthread_attr_t attributes;
  if (pthread_getattr_np(pthread_self(), &attributes) != 0) return stack;
  void* bottom = nullptr;
  pthread_attr_getstack(&attributes, &bottom, &stack.bytes);
  pthread_attr_destroy(&attributes);
  stack.bottom = reinterpret_cast<std::uintptr_t>(bottom);
#endif
  return stack;
}

struct Job {
  const std::function<void()>& work;
  std::exception_ptr error = nullptr;
};

void* run_job(void* address) {
  Job& job = *static_cast<Job*>(address);
  try {
    job.work();
  } catch (...) {
    job.error = std::current_exception();
  }
  return nullptr;
}

}  // namespace

std::size_t stack_left() {
  thread_local const Stack stack = find_stack();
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
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, (bytes / unit + 1) * unit);
  Job job{work};
  pthread_t thread;
  const int failed = pthread_create(&thread, &attributes, run_job, &job);
  pthread_attr_destroy(&attributes);
  if (failed != 0) {
    throw OutOfMemory(
        fmt::format("a thread with a stack of {} could not be started.", describe_bytes(bytes)),
        "free some host memory, or raise this process's limits on memory and threads.");
  }
  pthread_join(thread, nullptr);
  if (job.error) std::rethrow_exception(job.error);
}

}  // namespace lanewise::detail
