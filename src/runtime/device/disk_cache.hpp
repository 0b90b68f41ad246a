// Compiled code on disk, shared between processes. Any failure here is only a miss.
#pragma once

#include <optional>
#include <string>

#include "core/hash.hpp"
#include "lanewise/core/export.hpp"

namespace lanewise::detail {

/// The entry for a key, unless it is missing, damaged or in another format.
std::optional<std::string> read_cache_entry(const Hash& key);

/// Stores an entry, and removes the least recently used ones to stay under the cap.
void write_cache_entry(const Hash& key, const std::string& contents);

struct CacheSummary {
  std::string folder;  // Empty if there is no cache.
  std::uint64_t entries = 0;
  std::uint64_t bytes = 0;
  std::uint64_t cap_bytes = 0;
};
LANEWISE_EXPORT CacheSummary summarize_cache();

/// Removes every entry, and tells how many could not be removed.
LANEWISE_EXPORT std::uint64_t empty_cache();

}  // namespace lanewise::detail
