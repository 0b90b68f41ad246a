// A processor sorts short, middling and long rows in different ways, and some adapt to the keys.
#include <cstring>
#include <limits>
#include <span>

#include "algorithms/sorting_order.hpp"

namespace lanewise::tests {
namespace {

LANEWISE_DEVICE_SUITE(SortingByLength);

using Engine = std::mt19937_64;

/// Sorts one row of each length. `draw(engine, place)` gives an element.
template <class T, class Draw>
void check_lengths(bool descending, const Draw& draw) {
  for (const int n : {131, 32768, 32769, 70001, (4 << 20) / static_cast<int>(sizeof(T)) + 3}) {
    Engine engine(n);
    const auto values = tabulate<T>(n, [&](int k) { return static_cast<T>(draw(engine, k)); });
    const Positions order = stable_order(values, descending);
    const auto expected = tabulate<T>(n, [&](int k) { return values[order[k]]; });
    const Tensor x = asarray(values);
    const std::vector<T> got = sort(x, {.descending = descending}).to_vector<T>();
    EXPECT_TRUE(std::ranges::equal(as_bytes(std::span(got)), as_bytes(std::span(expected)))) << n;
    EXPECT_TRUE(argsort(x, {.descending = descending}).to_vector<std::int64_t>() == order) << n;
  }
}

#define ONLY_ON_CPU() \
  if (GetParam() != "cpu") GTEST_SKIP() << "Only a processor chooses its sort by the length."

TEST_P(SortingByLength, KeysOfAnySpread) {
  ONLY_ON_CPU();
  check_lengths<int>(false, [](Engine& engine, int) { return engine(); });
  check_lengths<std::uint64_t>(true, [](Engine& engine, int) { return engine() >> engine() % 64; });
  check_lengths<int>(true, [](Engine&, int place) { return place - 100; });
  check_lengths<std::int64_t>(false, [](Engine& engine, int) {
    return (engine() % 3 << 62) + engine() % 100000;  // Three tight clusters.
  });
}

TEST_P(SortingByLength, CommonKeysKeepTheirOrder) {
  ONLY_ON_CPU();
  check_lengths<unsigned>(false, [](Engine&, int) { return 0; });
  check_lengths<int>(true, [](Engine& engine, int) { return engine() % 300; });
  check_lengths<std::int64_t>(false, [](Engine& engine, int) {
    using Limits = std::numeric_limits<std::int64_t>;
    const std::int64_t common[] = {Limits::min(), Limits::max(), 7, 8};
    return engine() % 10 == 0 ? static_cast<std::int64_t>(engine()) : common[engine() % 4];
  });
}

TEST_P(SortingByLength, ZerosAndNansKeepTheirBits) {
  ONLY_ON_CPU();
  for (const bool descending : {false, true}) {
    check_lengths<float>(descending, [](Engine& engine, int) {
      return static_cast<int>(engine() % 101) - 50;  // No zero is negative.
    });
    check_lengths<double>(descending, [](Engine& engine, int) {
      const double special[] = {0.0, -0.0, NAN, -NAN, INFINITY, -INFINITY};
      return engine() % 50 == 0 ? special[engine() % 6] : std::normal_distribution()(engine);
    });
  }
}

template <class T>
void check_every_count_of_vectors() {
  Engine engine(2);
  std::vector<int> lengths{16384, 16385, 32736, 32737, 65504, 65505};  // Around the capacities.
  for (int n = 129; n < 20000; n += n < 4500 ? 15 : 997) lengths.push_back(n);
  for (const int n : lengths) {
    // The greatest value has the key that pads a network.
    auto values = tabulate<T>(2 * n, [&](int) {
      return engine() % 50 == 0 ? std::numeric_limits<T>::max() : static_cast<T>(engine());
    });
    const auto got = sort(asarray(values, {2, n})).template to_vector<T>();
    for (auto row = values.begin(); row != values.end(); row += n) std::sort(row, row + n);
    ASSERT_TRUE(got == values) << n;
  }
}

TEST_P(SortingByLength, NetworksTakeLengthsThatAreNoPowerOfTwo) {
  ONLY_ON_CPU();
  check_every_count_of_vectors<int>();
  check_every_count_of_vectors<std::uint64_t>();
}

void check_rows_of_narrowing_range(int rows, int n) {
  Engine engine(1);
  auto values = tabulate<std::int64_t>(
      rows * n, [&](int k) { return static_cast<std::int64_t>(engine()) >> (k / n * 28); });
  const auto got = sort(asarray(values, {rows, n})).to_vector<std::int64_t>();
  for (auto row = values.begin(); row != values.end(); row += n) std::sort(row, row + n);
  EXPECT_TRUE(got == values);
}

TEST_P(SortingByLength, EachLongRowHasItsOwnBuckets) {
  ONLY_ON_CPU();
  check_rows_of_narrowing_range(3, (1 << 19) + 1);
}

TEST_P(SortingByLength, BucketsMayOutgrowSharedMemory) {
  ONLY_ON_CPU();
  check_rows_of_narrowing_range(2, 6'000'001);
}

}  // namespace
}  // namespace lanewise::tests
