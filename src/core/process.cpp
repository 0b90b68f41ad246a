#include "core/process.hpp"

#include <algorithm>
#include <atomic>
#include <charconv>
#include <cstdlib>
#include <thread>

#include "core/cgroups.hpp"
#include "core/report.hpp"
#include "core/system.hpp"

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
  if (const int cores = os::allowed_cores()) return cores;
  return static_cast<int>(std::max(1U, std::thread::hardware_concurrency()));
}

int usable_cores() {
  return static_cast<int>(std::min<std::uint64_t>(visible_cores(), Cgroups::own().cores()));
}

std::uint64_t host_memory_bytes() {
  static const std::uint64_t bytes = os::physical_memory_bytes();
  return std::min(bytes, Cgroups::own().memory_bytes());
}

int fork_generation() {
  static std::atomic<int> generation{0};
  [[maybe_unused]] static const bool registered =
      os::at_fork(nullptr, nullptr, [] { ++generation; });
  return generation.load(std::memory_order_relaxed);
}

}  // namespace lanewise::detail
