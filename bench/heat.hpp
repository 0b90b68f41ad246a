// One step of the 5-point heat equation, written plainly, and a check of its result.
#pragma once

#include <cmath>

#include "measure.hpp"

namespace lanewise::bench {

inline Kernel heat_kernel(Bounds bounds) {
  return Kernel({.bounds = bounds}, [](F32 k, In<float, 2> u, Out<float, 2> next) {
    const auto position = index<2>();
    const I32& i = position[0];
    const I32& j = position[1];
    if_(i > 0 && j > 0 && i < u.shape(0) - 1 && j < u.shape(1) - 1, [&] {
      next(i, j) =
          u(i, j) + k * (u(i - 1, j) + u(i + 1, j) + u(i, j - 1) + u(i, j + 1) - 4.0f * u(i, j));
    }).else_([&] { next(i, j) = u(i, j); });
  });
}

/// Whether `next` is one step, with k = 0.1, from the random floats of seed 1.
inline bool is_heat_step(const Buffer<float>& next) {
  const std::int64_t rows = next.shape()[0];
  const std::int64_t columns = next.shape()[1];
  return holds_in_samples(next, [&](std::int64_t p, float got) {
    const auto at = [&](std::int64_t offset) { return double{random_float(p + offset, 1)}; };
    const bool inside =
        p / columns > 0 && p / columns < rows - 1 && p % columns > 0 && p % columns < columns - 1;
    const double change = inside ? at(-columns) + at(columns) + at(-1) + at(1) - 4 * at(0) : 0;
    return std::abs(got - at(0) - 0.1 * change) < 1e-6;
  });
}

}  // namespace lanewise::bench
