// Seeded data for the algorithms' tests.
#pragma once

#include <random>

#include "support/devices.hpp"
#include "support/expect.hpp"

namespace lanewise::tests {

using Positions = std::vector<std::int64_t>;

/// Whole numbers from `low` through `high`.
template <class T>
std::vector<T> scattered(std::int64_t count, int low, int high, unsigned seed = 1) {
  std::mt19937 engine(seed);
  return tabulate<T>(count,
                     [&](int) { return low + static_cast<int>(engine() % (high - low + 1U)); });
}

inline Tensor ints(const std::vector<int>& values) { return asarray(values); }
inline Tensor ints(const std::vector<int>& values, const Shape& shape) {
  return asarray(values, shape);
}
inline std::vector<int> as_ints(const Tensor& x) { return astype(x, int32).to_vector<int>(); }

}  // namespace lanewise::tests
