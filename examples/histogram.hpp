// Counts each byte value. A group counts in shared memory, and adds its totals once.
#pragma once

#include <cstdint>
#include <lanewise/lanewise.hpp>

namespace histogram {

namespace lw = lanewise;

inline constexpr int bins = 256;

/// Any number of groups covers the data.
inline lw::Kernel make_kernel() {
  return {{.name = "histogram", .group = {bins}},
          [](lw::In<std::uint8_t> data, lw::Out<unsigned> counts) {
            lw::Shared<unsigned> partial(bins);
            for (auto k : lw::range(lw::index(), data.shape(), lw::lane_count()))
              lw::atomic_add(partial[data[k]], 1);
            lw::barrier();
            lw::atomic_add(counts[lw::local_index()], partial[lw::local_index()]);
          }};
}

}  // namespace histogram
