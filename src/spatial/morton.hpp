// Sorts boxes along a curve that keeps near ones together.
#pragma once

#include "lanewise/tensor/sorting.hpp"

namespace lanewise::detail::spatial {

/// A code has two words of 30 bits. The boxes were sorted by the low one, and then by the high.
struct MortonOrder {
  SortedKeys by_low, by_high;
};
/// The corners have a row for each box.
MortonOrder morton_order(const Tensor& lows, const Tensor& highs);

}  // namespace lanewise::detail::spatial
