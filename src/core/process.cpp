#include "core/process.hpp"

#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <charconv>
#include <cstdlib>
#include <thread>

#include "core/cgroups.hpp"
#include "core/report.hpp"

namespace lanewise::detail {

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

std::int64_t environment_integer(const char* name, std::int64_t fallback, std::int64_t least) {
  const std::string text = environment(name);
  if (text.empty()) return fallback;
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size() || value < least) {
    throw ValueError(fmt::format("{} is \"{}\".", name, text),
                     fmt::format("set it to a whole number of at least {}, or unset it.", least));
  }
  return value;
}

int visible_cores() {
#ifdef __linux__
  cpu_set_t mask;
  if (sched_getaffinity(0, sizeof mask, &mask) == 0) return CPU_COUNT(&mask);
#endif
  return static_cast<int>(std::max(1U, std::thread::hardware_concurrency()));
}

int usable_cores() {
  return static_cast<int>(std::min<std::uint64_t>(visible_cores(), Cgroups::own().cores()));
}

std::uint64_t host_memory_bytes() {
  static const std::uint64_t bytes =
      static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGE_SIZE);
  return std::min(bytes, Cgroups::own().memory_bytes());
}

bool may_read_at(std::uint64_t address) {
  // The system copies from the address, and reports a failure in place of a signal.
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) return true;
  const bool is_bad =
      write(ends[1], reinterpret_cast<const void*>(address), 1) < 0 && errno == EFAULT;
  close(ends[0]);
  close(ends[1]);
  return !is_bad;
}

int fork_generation() {
  static std::atomic<int> generation{0};
  [[maybe_unused]] static const int registered =
      pthread_atfork(nullptr, nullptr, [] { ++generation; });
  return generation.load(std::memory_order_relaxed);
}

}  // namespace lanewise::detail
