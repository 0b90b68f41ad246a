// A long call of the library stops between two of its launches when it is interrupted.
#include <algorithm>
#include <thread>

#include "runtime/streams/interruption.hpp"
#include "support/devices.hpp"
#include "support/expect.hpp"

namespace lanewise::tests {
namespace {

using LongCalls = DeviceTest;
INSTANTIATE_TEST_SUITE_P(, LongCalls, testing::Values("cpu"));

struct Stop {};

TEST_P(LongCalls, ASortStopsAndLeavesItsInputWhole) {
  const std::vector<int> values = tabulate<int>(100'000, [](int k) { return k * 7919 % 10007; });
  const Tensor x = asarray(values);
  {
    const detail::InterruptionScope scope([] { throw Stop(); });
    detail::check_interruption();  // From here, the call seems to have been long.
    std::this_thread::sleep_for(std::chrono::milliseconds(110));
    EXPECT_THROW(sort(x), Stop);
  }
  EXPECT_EQ(x.to_vector<int>(), values);
  EXPECT_TRUE(std::ranges::is_sorted(sort(x).to_vector<int>()));
}

/// With a(i, k) = i mod 7 + k mod 3 and b(k, j) = j mod 5 + k mod 2, every sum is exact.
template <class T>
void expect_product_in_parts(int batch, int m, int n, int depth) {
  const auto counting = [](int count, int period) {
    return asarray(tabulate<T>(count, [=](int k) { return k % period; }));
  };
  const Tensor a = reshape(counting(batch * m, 7), {batch, m, 1}) + counting(depth, 3);
  const Tensor b =
      reshape(counting(depth, 2), {depth, 1}) + reshape(counting(batch * n, 5), {batch, 1, n});
  std::int64_t sums[7][5] = {};
  for (int k = 0; k < 35 * depth; ++k)
    sums[k % 7][k % 5] += (k % 7 + k / 35 % 3) * (k % 5 + k / 35 % 2);
  const std::vector<T> expected = tabulate<T>(
      batch * m * n, [&](int at) { return sums[at / n % 7][(at / (m * n) * n + at % n) % 5]; });
  EXPECT_TRUE(matmul(a, b).template to_vector<T>() == expected);
}

TEST_P(LongCalls, ProductsThatAreCutIntoPartsAreWhole) {
  expect_product_in_parts<double>(1, 1001, 1003, 9001);
  expect_product_in_parts<int>(3, 1001, 1100, 2001);
}

}  // namespace
}  // namespace lanewise::tests
