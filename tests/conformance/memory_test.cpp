// Buffers, pinned memory and the pool.
#include <algorithm>

#include "support/devices.hpp"
#include "support/expect.hpp"

namespace lanewise::tests {
namespace {

LANEWISE_DEVICE_SUITE(Memory);

TEST_P(Memory, ANewBufferIsZerosEvenInReusedMemory) {
  buffer(std::vector<int>(1000, 7));
  EXPECT_EQ(Buffer<int>(device(), 1000).read(), std::vector<int>(1000));
}

TEST_P(Memory, SlicesOfBytesStartAndEndAnywhere) {
  std::vector<std::uint8_t> expected = iota<std::uint8_t>(40);
  const auto bytes = buffer(expected);
  const Kernel increment = [](InOut<std::uint8_t> x) { x[lw::index()] += 1; };
  const Kernel nothing = [](Out<std::uint8_t>) {};
  for (const int begin : {0, 1, 6, 19}) {
    for (const int size : {0, 1, 2, 7, 16}) {
      const auto part = bytes.slice(begin, begin + size);
      const auto values = tabulate<std::uint8_t>(size, [&](int k) { return begin * k + size; });
      part.write(values);
      ASSERT_EQ(part.read(), values);
      increment.launch(size, part);
      nothing.launch(1, bytes.slice(begin + size + 1, begin + size + 3));
      for (int k = 0; k < size; ++k) expected[begin + k] = values[k] + 1;
      expected[begin + size + 1] = expected[begin + size + 2] = 0;
      ASSERT_EQ(bytes.read(), expected) << begin << " + " << size;
    }
  }
}

TEST_P(Memory, ViewsShareMemoryAndKeepItAlive) {
  const Buffer<int> rows = buffer(iota<int>(12)).reshape({4, 3}).slice(1, 3);
  buffer(std::vector<int>(12, -1));
  EXPECT_EQ(rows.shape(), (Shape{2, 3}));
  EXPECT_EQ(rows.read(), (std::vector{3, 4, 5, 6, 7, 8}));
  EXPECT_EQ(rows.device(), device());
}

TEST_P(Memory, CopiesWithinABufferMayOverlap) {
  const auto x = buffer(iota<int>(6));
  x.slice(1, 5).write(x.slice(0, 4));
  x.slice(5, 6).write(x.slice(2, 3));
  EXPECT_EQ(x.read(), (std::vector{0, 0, 1, 2, 3, 1}));
}

TEST_P(Memory, BoolsAreBytes) {
  const auto flags = buffer<bool>({true, false, true, true, false});
  Kernel([](InOut<bool> x) { x[lw::index()] = !x[lw::index()]; }).launch(5, flags);
  EXPECT_EQ(flags.read(), (std::vector{false, true, false, false, true}));
  EXPECT_EQ(flags.read_async().get(), flags.read());
}

TEST_P(Memory, TheSourceOfAnUploadMayBeOverwrittenAtOnce) {
  for (const int n : {1, 16000, 17000, 600001, 11000003}) {
    std::vector<int> values = iota<int>(n);
    const Buffer<int> x(device(), n, uninitialized);
    x.write(values);
    std::fill(values.begin(), values.end(), -1);
    x.read_into(values);
    int k = 0;
    while (k < n && values[k] == k) ++k;
    ASSERT_EQ(k, n);
  }
}

TEST_P(Memory, ManySmallUploadsAllArrive) {
  const Buffer<int> x(device(), {300, 1000}, uninitialized);
  for (int row = 0; row < 300; ++row) x.slice(row, row + 1).write(std::vector(1000, row));
  EXPECT_EQ(x.read(), tabulate<int>(300000, [](int k) { return k / 1000; }));
}

TEST_P(Memory, AnAsynchronousReadSeesTheBufferAsItWas) {
  const auto x = buffer<int>({1, 2});
  const auto later = x.read_async();
  x.write(std::vector{3, 4});
  EXPECT_EQ(later.get(), (std::vector{1, 2}));
  EXPECT_TRUE(later.ready());
  EXPECT_TRUE(x.slice(1, 1).read_async().get().empty());
}

TEST_P(Memory, PinnedMemoryWaitsForTheWorkThatUsesIt) {
  const PinnedBuffer<int> pinned(device(), 100000);
  const Buffer<int> x(device(), 100000, uninitialized);
  const Kernel twice = [](InOut<int> y) { y[lw::index()] *= 2; };
  EXPECT_EQ(pinned.span()[99999], 0);
  std::ranges::fill(pinned.span(), 3);
  x.write(pinned);
  std::ranges::fill(pinned.span(), -1);
  twice.launch(100000, x);
  x.read_into(pinned);
  EXPECT_EQ(std::ranges::count(pinned.span(), 6), 100000);
  if (GetParam().starts_with("webgpu")) {
    LANEWISE_EXPECT_ERROR(Unsupported, twice.launch(1, pinned), "pinned");
  } else {
    twice.launch(100000, pinned);
    EXPECT_EQ(std::ranges::count(pinned.span(), 12), 100000);
  }
}

TEST_P(Memory, BadSizesAreRefusedAndTheDeviceStaysUsable) {
  const auto x = buffer<int>({1, 2, 3});
  LANEWISE_EXPECT_ERROR(OutOfMemory, Buffer<float>(device(), 1LL << 45), "140737488355328 bytes",
                        device().name());
  LANEWISE_EXPECT_ERROR(OutOfMemory, Buffer<double>(device(), 1LL << 62), "2^63");
  LANEWISE_EXPECT_ERROR(ValueError, (Buffer<float>(device(), {1LL << 40, 1LL << 40})), "2^63");
  LANEWISE_EXPECT_ERROR(ValueError, Buffer<float>(device(), -3), "negative");
  LANEWISE_EXPECT_ERROR(ValueError, x.slice(2, 4), "2 to 4", "(3)");
  LANEWISE_EXPECT_ERROR(ValueError, x.slice(2, 1), "2 to 1");
  LANEWISE_EXPECT_ERROR(ValueError, x.reshape({2, 2}), "(2, 2)");
  LANEWISE_EXPECT_ERROR(ValueError, x.write(std::vector{1, 2}), "3 elements", "2 elements");
  LANEWISE_EXPECT_ERROR(ValueError, x.read_into(std::vector<int>(4)), "4 elements");
  LANEWISE_EXPECT_ERROR(ValueError, x.read_only().write(std::vector{4, 5, 6}), "read-only");
  EXPECT_EQ(x.read(), (std::vector{1, 2, 3}));
}

TEST_P(Memory, RunningOutEmptiesThePoolAndThenThrows) {
  if (GetParam() != "cuda") GTEST_SKIP() << "it would take the host's memory";
  const std::uint64_t most = device().info().limits.memory_bytes / 10 * 6;
  const auto kept = buffer<int>({42});
  Buffer<char>(device(), most / 3, uninitialized).size();
  const Buffer<char> first(device(), most + most / 2, uninitialized);
  LANEWISE_EXPECT_ERROR(OutOfMemory, Buffer<char>(device(), most, uninitialized), "already holds");
  EXPECT_EQ(kept.read(), std::vector{42});
}

TEST_P(Memory, StatisticsFollowBuffersIntoThePoolAndOut) {
  device().release_cached_memory();
  const MemoryStats before = device().memory_stats();
  for (int round = 0; round < 3; ++round) {
    const Buffer<char> x(device(), 1 << 20);
    EXPECT_EQ(device().memory_stats().in_use, before.in_use + (1 << 20));
    EXPECT_EQ(device().memory_stats().cached, 0U);
  }
  EXPECT_EQ(device().memory_stats().in_use, before.in_use);
  EXPECT_EQ(device().memory_stats().cached, 1U << 20);
  EXPECT_GE(device().memory_stats().peak, before.in_use + (1 << 20));
  device().release_cached_memory();
  EXPECT_EQ(device().memory_stats().cached, 0U);
}

}  // namespace
}  // namespace lanewise::tests
