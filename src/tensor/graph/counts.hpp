// Rounding, for the counts of lanes and tiles.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

namespace lanewise::detail::tensor {

inline std::int64_t divide_up(std::int64_t a, std::int64_t b) { return (a + b - 1) / b; }

/// The least power of two that reaches `size`, but not above `most`.
inline int power_to_cover(std::int64_t size, int most) {
  return static_cast<int>(
      std::bit_ceil(static_cast<std::uint64_t>(std::clamp<std::int64_t>(size, 1, most))));
}

/// The greatest that does not pass it, from 1 to `most`.
inline int power_within(double size, int most) {
  return static_cast<int>(std::bit_floor(static_cast<unsigned>(std::clamp<double>(size, 1, most))));
}

}  // namespace lanewise::detail::tensor
