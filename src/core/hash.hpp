// A 128-bit content hash, for cache keys and checksums.
#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <string_view>

namespace lanewise::detail {

struct Hash {
  std::uint64_t high = 0;
  std::uint64_t low = 0;

  std::string hex() const;
  auto operator<=>(const Hash& other) const = default;
};

Hash hash_of(std::string_view bytes);

}  // namespace lanewise::detail
