// Compiled code on disk, shared between processes. Any failure here is only a miss.
#pragma once

#include <optional>
#include <string>

#include "core/hash.hpp"

namespace lanewise::detail {

/// The entry for a key, unless it is missing, damaged or in another format.
std::optional<std::string> read_cache_entry(const Hash& key);

/// Stores an entry, and removes the least recently used ones to stay under the cap.
void write_cache_entry(const Hash& key, const std::string& contents);

}  // namespace lanewise::detail
