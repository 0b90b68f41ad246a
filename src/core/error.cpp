#include "lanewise/core/error.hpp"

#include <cstdio>
#include <mutex>
#include <utility>

#include "core/report.hpp"

namespace lanewise {
namespace {

struct LastError {
  std::mutex mutex;
  std::string message;
};

LastError& last() {
  static auto& instance = *new LastError;  // Errors may be thrown while statics are destroyed.
  return instance;
}

/// A message may quote its input, and `what()` would end at a null character there.
std::string without_nulls(const std::string& text) {
  std::string shown;
  for (const char letter : text) shown += letter == '\0' ? "\\0" : std::string_view(&letter, 1);
  return shown;
}

}  // namespace

Error::Error(const std::string& problem, const std::string& fix)
    : std::runtime_error(without_nulls(problem + "\nFix: " + fix)) {
  // A forked child may have inherited the lock held, so nobody waits for it.
  const std::unique_lock lock(last().mutex, std::try_to_lock);
  if (lock.owns_lock()) last().message = what();
}

KernelFault::KernelFault(const std::string& problem, const std::string& fix, Details details)
    : Error(problem, fix), details_(std::move(details)) {}

namespace detail {

void internal_error(const std::string& problem) {
  throw Error("internal error: " + problem + ".",
              "this is a bug in Lanewise; please report it with the program that caused it.");
}

std::string last_error() {
  const std::lock_guard lock(last().mutex);
  return last().message;
}

void warn(const std::string& message) { std::fprintf(stderr, "lanewise: %s\n", message.c_str()); }

std::string describe_bytes(std::uint64_t bytes) {
  constexpr const char* units[] = {"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  if (bytes < (1U << 20)) return fmt::format("{} bytes", bytes);
  double scaled = static_cast<double>(bytes) / 1024;
  int unit = 0;
  for (; scaled >= 1024; scaled /= 1024) ++unit;
  return fmt::format("{} bytes ({:.1f} {})", bytes, scaled, units[unit]);
}

}  // namespace detail
}  // namespace lanewise
