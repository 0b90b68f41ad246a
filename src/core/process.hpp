// Facts about the running process: its environment, its cores, and whether it is a forked child.
#pragma once

#include <cstdint>
#include <string>

#include "lanewise/core/export.hpp"

namespace lanewise::detail {

/// The value of an environment variable, or "" if it is not set.
std::string environment(const char* name);

/// A whole number of at least `least` from the environment, or `fallback` if it is not set.
/// Throws `ValueError` for anything else.
LANEWISE_EXPORT std::int64_t environment_integer(const char* name, std::int64_t fallback,
                                                 std::int64_t least = 0);

/// The cores in the affinity mask.
int visible_cores();
/// The same, or fewer if a cgroup's quota pays for fewer.
int usable_cores();

/// The host's physical memory in bytes, or a cgroup's limit if that is less.
std::uint64_t host_memory_bytes();

/// A number that changes in the child at each fork after the first call. Whatever was made under
/// another number belongs to an ancestor, whose threads and driver state are gone.
int fork_generation();

}  // namespace lanewise::detail
