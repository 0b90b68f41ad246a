#include "lanewise/core/error.hpp"

#include <cstdio>
#include <utility>

#include "core/report.hpp"

namespace lanewise {

Error::Error(const std::string& problem, const std::string& fix)
    : std::runtime_error(problem + "\nFix: " + fix) {}

KernelFault::KernelFault(const std::string& problem, const std::string& fix, Details details)
    : Error(problem, fix), details_(std::move(details)) {}

namespace detail {

void internal_error(const std::string& problem) {
  throw Error("internal error: " + problem + ".",
              "this is a bug in Lanewise; please report it with the program that caused it.");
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
