// Shared and local arrays, barriers, atomics and subgroups.
#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "support/devices.hpp"
#include "support/expect.hpp"

namespace lanewise::tests {
namespace {

LANEWISE_DEVICE_SUITE(Cooperation);

TEST_P(Cooperation, ABarrierPublishesSharedMemory) {
  const Kernel reverse_blocks({.name = "reverse_blocks", .group = {256}}, [](InOut<int> data) {
    Shared<int> tile(256);
    tile[local_index()] = data[lw::index()];
    barrier();
    data[lw::index()] = tile[255 - local_index()];
  });
  EXPECT_EQ(reverse_blocks.run<int>(Groups{4}, iota<int>(1024)),
            tabulate<int>(1024, [](int k) { return k ^ 255; }));
}

TEST_P(Cooperation, ABarrierPublishesGlobalMemoryInALoop) {
  const Kernel kernel({.group = {96}}, [](I32 rounds, InOut<int> data) {
    auto i = lw::index();
    for (auto round : range(rounds)) {
      const I32 next = data[(i + 1) % 96];
      barrier();
      data[i] = next + round;
      barrier();
    }
  });
  EXPECT_EQ(kernel.run<int>(96, 5, iota<int>(96)),
            tabulate<int>(96, [](int k) { return (k + 5) % 96 + 10; }));
}

TEST_P(Cooperation, TilesOfTwoAxesTransposeAnOddMatrix) {
  const Kernel kernel({.group = {8, 8}}, [](In<std::int16_t, 2> in, Out<std::int16_t, 2> out) {
    Shared<std::int16_t, 2> tile({8, 9}, uninitialized);
    const auto local = local_index<2>();
    const auto corner = group_index<2>();
    tile(local[0], local[1]) =
        in.at({corner[0] * 8 + local[0], corner[1] * 8 + local[1]}, Boundary::clamp());
    barrier();
    const I32 i = corner[1] * 8 + local[0];
    const I32 j = corner[0] * 8 + local[1];
    if_(i < out.shape(0) && j < out.shape(1), [&] { out(i, j) = tile(local[1], local[0]); });
  });
  const auto in = iota<std::int16_t>(13 * 21);
  EXPECT_EQ(
      kernel.run<std::int16_t>({.lanes = Groups{2, 3}, .out = {{21, 13}}}, HostView(in, {13, 21})),
      tabulate<std::int16_t>(13 * 21, [](int k) { return k % 13 * 21 + k / 13; }));
}

TEST_P(Cooperation, SharedAndLocalArraysStartAsZerosEachTime) {
  const Kernel kernel({.group = {10}}, [](Out<int> out) {
    for (auto round : range(3)) {
      Shared<int> counts(25);
      Local<int> own(4);
      own[(lw::index() + round) % 4] += 1;
      atomic_add(counts[24], own[0] + own[1] + own[2] + own[3]);
      barrier();
      out[lw::index()] += counts[24];
    }
  });
  EXPECT_EQ(kernel.run<int>(50), std::vector(50, 30));
}

TEST_P(Cooperation, AllOfTheSharedMemoryCanBeUsed) {
  const std::int64_t half = device().info().limits.shared_bytes / 32 * 4;
  const Kernel kernel({.group = {64}}, [&](Out<int> out) {
    Shared<int> a(half);
    Shared<int> b(half);
    for (auto k : range(local_index(), half, 64)) {
      a[k] = k;
      b[k] = 3 * k;
    }
    barrier();
    out[lw::index()] = b[half - 1 - lw::index()] - a[half - 1 - lw::index()];
  });
  EXPECT_EQ(kernel.run<int>(64), tabulate<int>(64, [&](int k) { return 2 * (half - 1 - k); }));
}

TEST_P(Cooperation, AWholeGroupMayReturnBeforeABarrier) {
  const Kernel kernel({.group = {16}}, [](In<int> skip, Out<int> out) {
    if_(skip[group_index()] != 0, [] { return_(); });
    barrier();
    out[lw::index()] = 1;
  });
  EXPECT_EQ(kernel.run<int>(32, std::vector{1, 0}),
            tabulate<int>(32, [](int k) { return k / 16; }));
}

template <class T>
void expect_integer_atomics() {
  const Kernel kernel = [](InOut<T> cells, Out<T> tickets) {
    const Var<T> i = lw::index();
    tickets[i] = atomic_add(cells[0], 1);
    atomic_sub(cells[1], 2);
    atomic_min(cells[2], i - 5);
    atomic_max(cells[3], i - 5);
    atomic_and(cells[4], ~(i & 6));
    atomic_or(cells[5], i);
    atomic_xor(cells[6], i);
    if_(atomic_compare_exchange(cells[7], 0, 9) == 0,
        [&] { atomic_add(cells[8], atomic_exchange(cells[9], 4) + atomic_load(cells[7])); });
  };
  auto [cells, tickets] =
      kernel.run<T, T>(999, std::vector<T>{0, 2000, 50, 50, 15, 0, 0, 0, 0, 30});
  const bool is_signed = std::is_signed_v<T>;
  EXPECT_EQ(cells, (std::vector<T>{999, 2, T(is_signed ? -5 : 0), T(is_signed ? 993 : -1), 9, 1023,
                                   999, 9, 39, 4}));
  std::sort(tickets.begin(), tickets.end());
  EXPECT_EQ(tickets, iota<T>(999));
}

TEST_P(Cooperation, IntegerAtomicsGiveTheOldValue) {
  expect_integer_atomics<int>();
  expect_integer_atomics<unsigned>();
}

TEST_P(Cooperation, SixtyFourBitAtomicsWork) {
  if (!has_exact_floats()) GTEST_SKIP() << "WGSL has no 64-bit atomics";
  expect_integer_atomics<std::int64_t>();
  expect_integer_atomics<std::uint64_t>();
  const Kernel kernel = [](InOut<double> cells) {
    atomic_add(cells[0], 0.25);
    atomic_min(cells[1], lw::index());
  };
  EXPECT_EQ(kernel.run<double>(100, std::vector{1e10, 7.0}), (std::vector{1e10 + 25, 0.0}));
}

TEST_P(Cooperation, FloatAtomicsHandleNegativesNanAndSubnormals) {
  constexpr float infinity = std::numeric_limits<float>::infinity();
  const Kernel kernel = [](In<float> x, InOut<float> cells) {
    const F32 value = x[lw::index() % 3];
    atomic_max(cells[0], value);
    atomic_min(cells[1], value);
    atomic_add(cells[2], value);
  };
  EXPECT_EQ(kernel.run<float>(300, std::vector<float>{-5, -3, -9},
                              std::vector<float>{-infinity, infinity, 0}),
            (std::vector<float>{-3, -9, -1700}));
  for (const float cell :
       kernel.run<float>(300, std::vector<float>{1, std::nanf(""), 2}, std::vector<float>(3)))
    EXPECT_TRUE(std::isnan(cell));
  if (!has_exact_floats()) return;
  constexpr float tiny = std::numeric_limits<float>::denorm_min();
  EXPECT_EQ(kernel.run<float>(300, std::vector<float>{tiny, 0, tiny}, std::vector<float>(3))[2],
            200 * tiny);
}

void expect_subgroup_results(const KernelOptions& options, int rows, int columns) {
  constexpr int results = 11;
  const Kernel kernel(options, [](Out<int, 3> out) {
    auto [i, j] = lw::index<2>();
    const I32 value = (i * 1000 + j) * 37 % 101;
    int k = 0;
    for (const I32& result :
         {subgroup_lane(), subgroup_size(), subgroup_sum(value), subgroup_min(value),
          cast<int>(subgroup_max(cast<float>(value))), subgroup_inclusive_sum(value),
          subgroup_exclusive_sum(value), subgroup_inclusive_max(value),
          I32(subgroup_shuffle(cast<std::int8_t>(-value), subgroup_lane() + 3)),
          I32(subgroup_any(value == 7)), I32(subgroup_all(value != 7))}) {
      out(i, j, k++) = result;
    }
  });
  const std::vector<int> got =
      kernel.run<int>({.lanes = {rows, columns}, .out = {{rows, columns, results}}});
  const int size = got[1];
  ASSERT_TRUE(std::has_single_bit(static_cast<unsigned>(size)));
  // A stated group here spans whole rows, and one that the library chooses starts anew in each.
  const int run = options.group.rank() != 0 ? static_cast<int>(options.group.size()) : columns;
  const auto value_at = [&](int flat) {
    return (flat / columns * 1000 + flat % columns) * 37 % 101;
  };
  for (int flat = 0; flat < rows * columns; ++flat) {
    const int lane = flat % run % size;
    const int count = std::min(size, run - (flat % run - lane));
    std::vector<int> expected{
        lane, size, 0, 101, 0, 0, 0, 0, -value_at(lane + 3 < count ? flat + 3 : flat), 0, 1};
    for (int other = 0; other < count; ++other) {
      const int value = value_at(flat - lane + other);
      expected[2] += value;
      expected[3] = std::min(expected[3], value);
      expected[4] = std::max(expected[4], value);
      if (other <= lane) expected[5] += value;
      if (other < lane) expected[6] += value;
      if (other <= lane) expected[7] = std::max(expected[7], value);
      if (value == 7) expected[9] = 1, expected[10] = 0;
    }
    ASSERT_EQ(std::vector(&got[flat * results], &got[flat * results] + results), expected)
        << "lane " << flat;
  }
}

TEST_P(Cooperation, SubgroupOperationsIgnoreLanesThatDoNotExist) {
  if (device().info().limits.subgroup_size == 0) GTEST_SKIP() << "this device has no subgroups";
  expect_subgroup_results({}, 3, 301);
  expect_subgroup_results({}, 5, 2);
  expect_subgroup_results({.group = {2, 64}}, 4, 64);
  expect_subgroup_results({.group = {5, 9}}, 10, 9);
}

TEST_P(Cooperation, BallotsAndWideShufflesWorkInABranchThatTheSubgroupShares) {
  if (device().info().limits.subgroup_size == 0) GTEST_SKIP() << "this device has no subgroups";
  LANEWISE_NEEDS(int64);
  const Kernel kernel({.group = {128}},
                      [](Out<std::uint64_t> votes, Out<std::uint64_t> sums, Out<int> size) {
                        auto i = lw::index();
                        size[i] = subgroup_size();
                        if_(subgroup_index() == 1, [&] {
                          votes[i] = subgroup_ballot(subgroup_lane() % 3 == 0);
                          sums[i] = subgroup_sum(U64(0x1ffffffffULL));
                        });
                      });
  const auto [votes, sums, sizes] = kernel.run<std::uint64_t, std::uint64_t, int>(128);
  const int size = sizes[0];
  EXPECT_EQ(votes, tabulate<std::uint64_t>(128, [&](int k) {
              return k / size == 1 ? 0x9249249249249249ULL & ~0ULL >> (64 - size) : 0;
            }));
  EXPECT_EQ(sums, tabulate<std::uint64_t>(
                      128, [&](int k) { return k / size == 1 ? 0x1ffffffffULL * size : 0; }));
}

}  // namespace
}  // namespace lanewise::tests
