// What a stable sort must give.
#pragma once

#include <algorithm>
#include <cmath>

#include "algorithms/data.hpp"

namespace lanewise::tests {

template <class T>
Positions stable_order(const std::vector<T>& values, bool descending) {
  Positions order = iota<std::int64_t>(std::ssize(values));
  std::ranges::stable_sort(order, [&](std::int64_t i, std::int64_t j) {
    const T a = values[i], b = values[j];
    if (std::isnan(a) || std::isnan(b)) return !std::isnan(a);
    return descending ? a > b : a < b;
  });
  return order;
}

}  // namespace lanewise::tests
