// The overlap test for strided views, against listing their bytes.
#include <algorithm>
#include <random>
#include <set>

#include "support/devices.hpp"
#include "support/expect.hpp"

namespace lanewise::tests {
namespace {

using detail::Layout;

std::set<std::int64_t> bytes_of(const Layout& layout, int size) {
  std::set<std::int64_t> bytes;
  for (int i = 0; i < layout.shape[0]; ++i) {
    for (int j = 0; j < layout.shape[1]; ++j) {
      for (int k = 0; k < size; ++k)
        bytes.insert((layout.offset + i * layout.strides[0] + j * layout.strides[1]) * size + k);
    }
  }
  return bytes;
}

TEST(Layouts, OverlapIsExact) {
  std::mt19937 engine(1);
  const auto below = [&](int count) { return static_cast<int>(engine() % count); };
  for (int trial = 0; trial < 3000; ++trial) {
    const Layout a{{below(5), below(5)}, {below(25) - 12, below(7) - 3}, 60 + below(20)};
    const Layout b{{below(5), below(5)}, {below(25) - 12, below(7) - 3}, 60 + below(20)};
    const int b_size = below(4) == 0 ? 3 : 4;
    const std::set<std::int64_t> taken = bytes_of(a, 4);
    const bool expected = std::ranges::any_of(
        bytes_of(b, b_size), [&](std::int64_t byte) { return taken.contains(byte + 2); });
    ASSERT_EQ(detail::may_overlap(a, 4, b, b_size, 2), expected) << "trial " << trial;
  }
}

}  // namespace
}  // namespace lanewise::tests
