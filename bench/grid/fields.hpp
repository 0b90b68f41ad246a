// The data and the heat stencil that both benchmark programs use.
#pragma once

#include "measure.hpp"

namespace lanewise::bench {

/// Random cells from `low` to `low + 1`. They repeat after a prime number, so that peers can make
/// the same ones quickly.
inline Grid random_grid(const GridOptions& options, unsigned seed, float low = 0) {
  const Grid grid(options);
  const Stencil fill = [&](U32 its_seed, F32 its_low) {
    U32 position = 0U;
    const auto flatten = [&](const auto& place, const auto& size) {
      for (std::size_t axis = 0; axis < place.size(); ++axis)
        position = position * cast<unsigned>(size[axis]) + cast<unsigned>(place[axis]);
    };
    if (options.shape.rank() == 2) flatten(index<2>(), lane_count<2>());
    if (options.shape.rank() == 3) flatten(index<3>(), lane_count<3>());
    const U32 bits = scramble(U32(position % 65537U + its_seed * 65537U), 0);
    return cast<float>(bits >> 8) * 0x1p-24f + its_low;
  };
  fill.apply(grid, seed, low);
  return grid;
}

inline Stencil heat_stencil() {
  return [](Near<float> u, F32 k) {
    return u(0, 0) + k * (u(-1, 0) + u(1, 0) + u(0, -1) + u(0, 1) - 4.0f * u(0, 0));
  };
}

}  // namespace lanewise::bench
