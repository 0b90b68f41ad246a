// Reductions and scans across a group.
#include <algorithm>
#include <cmath>

#include "support/devices.hpp"
#include "support/expect.hpp"

namespace lanewise::tests {
namespace {

LANEWISE_DEVICE_SUITE(GroupOperations);

TEST_P(GroupOperations, MatchAHostLoopForAnyGroupSize) {
  for (const int size : {1, 20, 100, 256}) {
    const Kernel kernel({.group = {size}},
                        [](In<int> x, Out<int> through, Out<int> before, Out<int> least) {
                          auto i = lw::index();
                          through[i] = group_inclusive_max(x[i]);
                          before[i] = group_exclusive_sum(x[i]);
                          least[i] = group_min(x[i]);
                        });
    const auto values =
        tabulate<int>(2L * size, [](int k) { return (k + 5) * (k + 5) % 101 - 50; });
    const auto [through, before, least] = kernel.run<int, int, int>(2 * size, values);
    for (int k = 0; k < 2 * size; ++k) {
      const std::span<const int> group = std::span(values).subspan(k - k % size, size);
      int sum = 0;
      for (const int value : group.first(k % size)) sum += value;
      ASSERT_EQ(through[k], std::ranges::max(group.first(k % size + 1))) << size << " " << k;
      ASSERT_EQ(before[k], sum) << size << " " << k;
      ASSERT_EQ(least[k], std::ranges::min(group)) << size << " " << k;
    }
  }
}

TEST_P(GroupOperations, AFloatSumIsPairwiseWhateverTheSubgroupSize) {
  const Kernel kernel({.group = {8, 16}}, [](In<float, 2> x, Out<float, 2> total) {
    auto [i, j] = lw::index<2>();
    total(i, j) = group_sum(x(i, j));
  });
  auto values = tabulate<float>(128, [](int k) { return std::exp(std::sin(k) * 9); });
  const std::vector<float> got = kernel.run<float>({8, 16}, buffer(values).reshape({8, 16}));
  for (int step = 1; step < 128; step *= 2) {
    for (int k = 0; k < 128; k += 2 * step) values[k] += values[k + step];
  }
  EXPECT_EQ(got, std::vector(128, values[0]));
}

TEST_P(GroupOperations, ATotalMaySteerALoopThatHasMore) {
  const Kernel halve({.group = {64}}, [](InOut<int> x) {
    I32 value = x[lw::index()];
    while_([&] { return group_sum(value) > 100; }, [&] { value = value / 2; });
    x[lw::index()] = value;
  });
  EXPECT_EQ(halve.run<int>(64, iota<int>(64)), tabulate<int>(64, [](int k) { return k / 16; }));
}

TEST_P(GroupOperations, LanesKeepTheirOwnVariablesInGroupsOneLaneWide) {
  for (const Shape& group : {Shape{1, 1}, {4, 1}}) {
    const Kernel kernel({.group = group}, [](Out<int, 2> out) {
      auto [i, j] = lw::index<2>();
      I32 total = 0;
      for (auto k : range(j)) total += k + i;
      out(i, j) = total;
    });
    EXPECT_EQ(kernel.run<int>({4, 50}), tabulate<int>(200, [](int k) {
                return k % 50 * (k % 50 - 1) / 2 + k % 50 * (k / 50);
              }));
  }
}

TEST_P(GroupOperations, NeedAStatedGroupAndEveryLane) {
  LANEWISE_EXPECT_ERROR(CompileError, Kernel([](Out<int> x) { x[0] = group_sum(lw::index()); }),
                        "group size");
  const auto some = [](Out<int> x) {
    if_(lw::index() > 3, [&] { x[0] = group_sum(lw::index()); });
  };
  LANEWISE_EXPECT_ERROR(CompileError, Kernel({.group = {32}}, some), "control flow");
}

}  // namespace
}  // namespace lanewise::tests
