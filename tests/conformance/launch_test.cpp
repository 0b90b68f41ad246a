// Launch sizes, positions, arguments, and `Out` clearing.
#include "support/devices.hpp"
#include "support/expect.hpp"

namespace lanewise::tests {
namespace {

LANEWISE_DEVICE_SUITE(Launch);

TEST_P(Launch, SaxpyTouchesExactlyItsLanesAtAnySizeAndOffset) {
  const Kernel saxpy = [](F32 a, In<float> x, InOut<float> y) {
    auto i = lw::index();
    y[i] += a * x[i];
  };
  for (const int n : {0, 1, 3, 4, 255, 1024, 1027, 70001}) {
    for (const int offset : {0, 1, 4}) {
      const auto x = buffer(iota<float>(n + 9));
      const auto y = buffer(std::vector<float>(n + 9, 1));
      saxpy.launch(n, 2.0f, x.slice(0, n), y.slice(offset, n + 9));
      const auto expected = [&](int k) {
        return k >= offset && k < offset + n ? 1 + 2 * (k - offset) : 1;
      };
      ASSERT_EQ(y.read(), tabulate<float>(n + 9, expected)) << n << " lanes at " << offset;
    }
  }
}

TEST_P(Launch, RunTakesAndGivesHostArrays) {
  const Kernel kernel = [](F32 a, In<float> x, InOut<float> y, Out<int> doubled) {
    auto i = lw::index();
    y[i] += a * x[i];
    doubled[i] = 2 * i;
  };
  for (const int n : {3, 40000}) {
    const std::vector<float> y(n, 1);
    const auto [sums, doubled] = kernel.run<float, int>(n, 5, iota<float>(n), y);
    EXPECT_EQ(sums, tabulate<float>(n, [](int k) { return 5 * k + 1; }));
    EXPECT_EQ(doubled, tabulate<int>(n, [](int k) { return 2 * k; }));
    EXPECT_EQ(y, std::vector<float>(n, 1));
  }
}

TEST_P(Launch, RunTakesShapesForInputsAndOutputs) {
  const Kernel row_sums = [](In<float, 2> m, Out<float> sums) {
    auto row = lw::index();
    F32 sum = 0.0f;
    for (auto k : range(m.shape(1))) sum += m(row, k);
    if_(sum > 0.0f, [&] { sums[row] = sum; }).else_([&] { sums[row] = -1.0f; });
  };
  const std::vector<float> m{1, 2, 3, -4, -5, 6};
  EXPECT_EQ(row_sums.run<float>(2, HostView(m, {2, 3})), (std::vector<float>{6, -1}));
  EXPECT_EQ(row_sums.run<float>({.lanes = 2, .out = {{4}}}, HostView(m, {3, 2})),
            (std::vector<float>{3, -1, 0, 0}));
}

TEST_P(Launch, TheLastAxisIsTheFastest) {
  const Kernel kernel = [](Out<int, 2> out) {
    auto [i, j] = lw::index<2>();
    out(i, j) = 1000 * i + j;
  };
  for (const auto& [rows, columns] :
       {std::pair{1, 1}, {3, 700}, {700, 3}, {65, 64}, {33, 131}, {20000, 1}}) {
    const int width = columns;
    ASSERT_EQ(kernel.run<int>({rows, columns}),
              tabulate<int>(rows * columns, [&](int k) { return k / width * 1000 + k % width; }));
  }
}

TEST_P(Launch, MoreAxesThanTheHardwareHasAreFolded) {
  const Kernel kernel = [](Out<int, 5> out) {
    auto [a, b, c, d, e] = lw::index<5>();
    auto n = lane_count<5>();
    out(a, b, c, d, e) = (((a * n[1] + b) * n[2] + c) * n[3] + d) * n[4] + e;
  };
  EXPECT_EQ(kernel.run<int>({3, 2, 5, 7, 37}), iota<int>(3 * 2 * 5 * 7 * 37));
}

TEST_P(Launch, MoreGroupsThanTheHardwareHasAreFolded) {
  const Kernel kernel({.group = {1, 2}}, [](Out<int, 2> out) {
    auto [i, j] = lw::index<2>();
    out(i, j) = group_index<2>()[0] * 2 + j;
  });
  EXPECT_EQ(kernel.run<int>(Groups{70001, 1}), iota<int>(140002));
}

TEST_P(Launch, AStatedGroupMayBeCutShort) {
  const Kernel kernel({.group = {3, 5}}, [](Out<int, 2> out) {
    auto [i, j] = lw::index<2>();
    auto [y, x] = local_index<2>();
    auto [row, column] = group_index<2>();
    out(i, j) = y + 10 * x + 100 * row + 1000 * column + 10000 * group_count<2>()[1] +
                100000 * group_size<2>()[0];
  });
  const auto expected = [](int k) {
    return k / 11 % 3 + 10 * (k % 11 % 5) + 100 * (k / 11 / 3) + 1000 * (k % 11 / 5) + 330000;
  };
  EXPECT_EQ(kernel.run<int>({7, 11}), tabulate<int>(77, expected));
}

TEST_P(Launch, AnOutStartsAsZerosWhereverItIsNotWritten) {
  const auto after = [&](const Kernel& kernel, int lanes) {
    const auto out = buffer(std::vector<int>(6, 9));
    kernel.launch(lanes, out.slice(1, 5));
    return out.read();
  };
  const Kernel all = [](Out<int> out) { out[lw::index()] = 1; };
  const Kernel odd = [](Out<int> out) { if_(lw::index() % 2 == 1, [&] { out[lw::index()] = 1; }); };
  const Kernel adds = [](Out<int> out) { out[lw::index()] += 1; };
  const Kernel leaves = [](Out<int> out) {
    if_(lw::index() == 2, [] { return_(); });
    out[lw::index()] = 1;
  };
  EXPECT_EQ(after(all, 4), (std::vector{9, 1, 1, 1, 1, 9}));
  EXPECT_EQ(after(all, 3), (std::vector{9, 1, 1, 1, 0, 9}));
  EXPECT_EQ(after(all, 0), (std::vector{9, 0, 0, 0, 0, 9}));
  EXPECT_EQ(after(odd, 4), (std::vector{9, 0, 1, 0, 1, 9}));
  EXPECT_EQ(after(adds, 4), (std::vector{9, 1, 1, 1, 1, 9}));
  EXPECT_EQ(after(leaves, 4), (std::vector{9, 1, 1, 0, 1, 9}));
}

TEST_P(Launch, DisjointPartsOfOneBufferServeAsInputAndOutput) {
  const Kernel twice = [](In<int> x, Out<int> y) { y[lw::index()] = 2 * x[lw::index()]; };
  const auto data = buffer(iota<int>(7));
  twice.launch(3, data.slice(0, 3), data.slice(3, 6));
  EXPECT_EQ(data.read(), (std::vector{0, 1, 2, 0, 2, 4, 6}));
}

TEST_P(Launch, ALaneSeesItsOwnWritesThroughAnOverlappingArgument) {
  const Kernel kernel = [](In<int> x, InOut<int> y) {
    auto i = lw::index();
    y[i] = x[i] + 1;
    y[i] = x[i] * 3;
  };
  const auto data = buffer(iota<int>(1001));
  kernel.launch(1001, data, data);
  EXPECT_EQ(data.read(), tabulate<int>(1001, [](int k) { return 3 * (k + 1); }));
}

TEST_P(Launch, AStencilMatchesAHostLoopOnAlignedAndOddRows) {
  const Kernel interior = [](In<int, 2> u, Out<int, 2> next) {
    auto [y, x] = lw::index<2>();
    next(y + 1, x + 1) = u(y, x + 1) + 2 * u(y + 2, x + 1) + 3 * u(y + 1, x) + 5 * u(y + 1, x + 2);
  };
  const Kernel guarded = [](In<int, 2> u, Out<int, 2> next) {
    auto [i, j] = lw::index<2>();
    if_(i == 0 || j == 0 || i == u.shape(0) - 1 || j == u.shape(1) - 1, [] { return_(); });
    next(i, j) = u(i - 1, j) + 2 * u(i + 1, j) + 3 * u(i, j - 1) + 5 * u(i, j + 1);
  };
  for (const int n : {64, 67, 300}) {
    const auto u = tabulate<int>(9 * n, [](int k) { return k * k % 1009; });
    const auto expected = tabulate<int>(9 * n, [&](int k) {
      const bool inside = k >= n && k < 8 * n && k % n != 0 && k % n != n - 1;
      return inside ? u[k - n] + 2 * u[k + n] + 3 * u[k - 1] + 5 * u[k + 1] : 0;
    });
    EXPECT_EQ(interior.run<int>({.lanes = {7, n - 2}, .out = {{9, n}}}, HostView(u, {9, n})),
              expected);
    EXPECT_EQ(guarded.run<int>({9, n}, HostView(u, {9, n})), expected);
  }
}

TEST_P(Launch, AValueMayBeHeldOnTheDevice) {
  const Kernel scale = [](I32 factor, InOut<int> x) { x[lw::index()] *= factor; };
  const auto x = buffer<int>({1, 2, 3});
  scale.launch(3, buffer<int>({5, 7}).slice(1, 2), x);
  scale.launch(3, 10, x);
  EXPECT_EQ(x.read(), (std::vector{70, 140, 210}));
}

TEST_P(Launch, EmptyArraysLeaveTheDeviceUsable) {
  const Kernel fill = [](Out<float, 2> out) {
    auto [i, j] = lw::index<2>();
    out(i, j) = 1.0f;
  };
  EXPECT_TRUE(fill.run<float>({0, 0}).empty());
  EXPECT_TRUE(fill.run<float>({10, 0}).empty());
  const Kernel size = [](In<int> x, Out<int> out) { out[0] = x.shape() + 1; };
  EXPECT_EQ(size.run<int>(1, std::vector<int>()), std::vector{1});
}

TEST_P(Launch, IndirectCountsAreExactAndMayComeFromAKernel) {
  const Kernel count = [](In<int> wanted, Out<int> counts) {
    counts[lw::index()] = wanted[lw::index()];
  };
  const Kernel mark = [](Out<int, 2> out) {
    auto [i, j] = lw::index<2>();
    out(i, j) = lane_count<2>()[1];
  };
  const Buffer<int> counts(device(), 2);
  const Buffer<int> out(device(), {9, 300});
  for (const std::vector<int>& wanted : {std::vector{7, 257}, {0, 5}, {9, 1}}) {
    count.launch(2, buffer(wanted), counts);
    mark.launch(Indirect{counts}, out);
    EXPECT_EQ(out.read(), tabulate<int>(2700, [&](int k) {
                return k / 300 < wanted[0] && k % 300 < wanted[1] ? wanted[1] : 0;
              }));
  }
}

TEST_P(Launch, IndirectGroupsUseSharedMemoryAndMayRewriteTheirCount) {
  const Kernel kernel({.group = {8}}, [](InOut<int> count, Out<int> out) {
    Shared<int> sum(1);
    atomic_add(sum[0], lw::index());
    barrier();
    if_(local_index() == 0, [&] { out[group_index()] = sum[0]; });
    if_(lw::index() == 0, [&] { count[0] = 1; });
  });
  const auto count = buffer<int>({3000});
  const Buffer<int> out(device(), 3001);
  kernel.launch(Groups{count}, count, out);
  EXPECT_EQ(out.read(), tabulate<int>(3001, [](int k) { return k < 3000 ? 64 * k + 28 : 0; }));
}

TEST_P(Launch, IndirectCountsThatCannotRunAreAFault) {
  const Kernel kernel({.group = {8}}, [](InOut<int> out) {
    barrier();
    out[0] = 1;
  });
  const Buffer<int> out(device(), 1);
  for (const int count : {-8, 12}) {
    kernel.launch(Indirect{buffer<int>({count})}, out);
    LANEWISE_EXPECT_ERROR(KernelFault, device().synchronize(), "(" + std::to_string(count) + ")",
                          "indirect");
  }
  EXPECT_EQ(out.read(), std::vector{0});
}

TEST_P(Launch, SixtyFourBitIndicesWorkOnSmallLaunches) {
  LANEWISE_NEEDS(int64);
  const Kernel kernel = [](Out<std::int64_t> out) {
    out[index64()] = (index64() << 33) + out.shape64();
  };
  EXPECT_EQ(kernel.run<std::int64_t>(70),
            tabulate<std::int64_t>(70, [](std::int64_t k) { return (k << 33) + 70; }));
}

TEST_P(Launch, AnArrayOfAlmostFourGibibytesHasTheRightLastElement) {
  if (!device().info().is_gpu) GTEST_SKIP() << "it needs 8 GiB, and too long on the host";
  constexpr std::int64_t n = (std::int64_t{1} << 32) - 127;
  if (device().info().limits.buffer_bytes < n) {
    LANEWISE_EXPECT_ERROR(OutOfMemory, Buffer<std::uint8_t>(device(), n), "4294967169",
                          std::to_string(device().info().limits.buffer_bytes));
    return;
  }
  const Buffer<std::uint8_t> x(device(), n, uninitialized);
  const Buffer<std::uint8_t> y(device(), n, uninitialized);
  Kernel([](Out<std::uint8_t> out) { out[index64()] = index64() % 251; }).launch(n, x);
  Kernel([](In<std::uint8_t> in, Out<std::uint8_t> out) {
    out[index64()] = in[index64()];
  }).launch(n, x, y);
  for (const std::int64_t start : {std::int64_t{0}, (std::int64_t{1} << 31) - 20, n - 40}) {
    EXPECT_EQ(y.slice(start, start + 40).read(),
              tabulate<std::uint8_t>(40, [&](int k) { return (start + k) % 251; }));
  }
  const Kernel narrow = [](In<std::uint8_t> in, Out<int> out) { out[0] = in.shape(); };
  LANEWISE_EXPECT_ERROR(ValueError, narrow.run<int>(1, x), "4294967169", "shape64");
  Kernel([](In<std::uint8_t> in, Out<int> out) {
    out[0] = in[in.shape64()];
  }).launch(1, x, Buffer<int>(device(), 1));
  LANEWISE_EXPECT_ERROR(KernelFault, device().synchronize(), "index (4294967169)",
                        "shape (4294967169)");
  device().release_cached_memory();
}

}  // namespace
}  // namespace lanewise::tests
