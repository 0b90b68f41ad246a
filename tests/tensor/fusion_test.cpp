// That deferred work behaves as if it ran at once, and that it really is fused.
#include <thread>

#include "runtime/device/device_state.hpp"
#include "support/devices.hpp"
#include "support/expect.hpp"

namespace lanewise::tests {
namespace {

LANEWISE_DEVICE_SUITE(Fusion);

TEST_P(Fusion, EveryKindOfWriteFirstSettlesTheExpressionsThatReadTheOldValues) {
  const Tensor a = asarray(std::vector{1, 2});
  const Kernel increment = [](InOut<int> x) { x[lw::index()] += 1; };
  const Graph graph = Graph::record(device(), [&] { increment.launch(2, a); });
  std::vector<Tensor> seen{a + 10};
  a(0).assign(9);
  seen.push_back(a + 10);
  a.buffer<int>().write(std::vector{3, 4});
  seen.push_back(a + 10);
  increment.launch(2, a);
  seen.push_back(a + 10);
  graph.launch();
  const Tensor pending = a * 2;
  seen.push_back(pending + 10);
  pending += 1;
  seen.push_back(pending);
  EXPECT_EQ(concat(seen).to_vector<int>(),
            (std::vector{11, 12, 19, 12, 13, 14, 14, 15, 20, 22, 11, 13}));
}

TEST_P(Fusion, WorkThatASliceLeavesOutMayComeAfterItsReader) {
  const auto square = [] { return reshape(asarray(std::vector(36, 1.0f)), {6, 6}); };
  for (int round = 0; round < 50; ++round) {
    const Tensor x = square(), y = square();
    const Tensor first = x + 1;
    const Tensor kept = stack({matmul(matmul(y, y) + 1, y), x * 2})(1) * 3;
    eval({first, kept});
    EXPECT_EQ(kept.to_vector<float>(), std::vector(36, 6.0f));
  }
}

TEST_P(Fusion, WorkThatReadsPinnedMemoryIsNotDeferred) {
  if (GetParam().starts_with("webgpu")) GTEST_SKIP() << "its kernels cannot read pinned memory";
  const PinnedBuffer<int> pinned(device(), 1);
  const Tensor next = asarray(pinned) + 1;
  pinned.span()[0] = 50;
  EXPECT_EQ(next.item<int>(), 1);
}

TEST_P(Fusion, AGraphHoldsExactlyTheWorkAskedForWhileItWasRecorded) {
  const Tensor x = asarray(std::vector{1, 2});
  const Tensor before = x * 10;
  Tensor inside;
  const Graph graph = Graph::record(device(), [&] {
    x += 1;
    inside = x + before;
  });
  graph.launch();
  graph.launch();
  EXPECT_EQ(inside.to_vector<int>(), (std::vector{13, 24}));
}

TEST_P(Fusion, AnExpressionIsOneKernelThatAllocatesOnlyItsResult) {
  const Tensor a = eval(ones({64, 64}));
  const Tensor b = eval(full(64, 2.0f));
  const auto& launches = device().state().default_stream().submitted;
  const auto expect_one_kernel = [&](const auto& make, std::uint64_t bytes, float value) {
    const std::uint64_t before = launches;
    const std::uint64_t held = device().memory_stats().in_use;
    const Tensor result = make();
    device().synchronize();
    EXPECT_EQ(launches - before, 1U);
    EXPECT_EQ(device().memory_stats().in_use - held, bytes);
    EXPECT_EQ(result.to_vector<float>(), std::vector(result.size(), value));
  };
  expect_one_kernel([&] { return (a * b + a).T() * 0.5 + abs(a); }, 4 * 64 * 64, 2.5);
  expect_one_kernel([&] { return sum(square(a - b * a.T()), {.axis = 1}); }, 256, 64);
  expect_one_kernel([&] { return a += a * b + 1, a; }, 0, 4);
}

TEST_P(Fusion, ALongLoopOfUpdatesKeepsMemoryAndCompilationsBounded) {
  const int updates = is_interpreted() ? 3000 : 100000;
  Tensor x = zeros(8, int32);
  const std::uint64_t held = device().memory_stats().in_use;
  const int compiled = device().state().code.compilations();
  int expected = 0;
  for (int k = 0; k < updates; ++k) {
    x = (x ^ k) + 1;
    expected = (expected ^ k) + 1;
    if (k % 1000 == 0) {
      ASSERT_LE(device().memory_stats().in_use, held + 1024);
    }
  }
  for (int k = 0; k < 100; ++k) {
    x = x + k;
    ASSERT_EQ(max(x).item<int>(), expected += k);
  }
  EXPECT_LE(device().state().code.compilations() - compiled, 8);
}

TEST_P(Fusion, ManyInputsAndSharedPartsStayWithinTheDevicesLimits) {
  Tensor total = zeros(5, int32);
  for (int k = 0; k < 100; ++k) total = total + asarray(std::vector(5, k));
  for (int k = 0; k < 16; ++k) total = total + total;
  EXPECT_EQ(total.to_vector<int>(), std::vector(5, 4950 << 16));
}

TEST_P(Fusion, ThreadsMayShareAPendingTensor) {
  const Tensor shared = asarray(iota<int>(100)) * 2;
  std::vector<std::jthread> threads;
  for (int k = 0; k < 4; ++k) {
    threads.emplace_back([&, k] {
      for (int round = 0; round < 10; ++round) EXPECT_EQ(max(shared + k).item<int>(), 198 + k);
      device().synchronize();
    });
  }
}

TEST_P(Fusion, ThreadsThatUpdateOneTensorLoseNothing) {
  const Tensor whole = zeros(8, int32), parts = zeros(8, int32);
  {
    std::vector<std::jthread> threads;
    for (int k = 0; k < 3; ++k) {
      threads.emplace_back([&, k] {
        for (int round = 0; round < 40; ++round) {
          whole += 1;
          (round % 3 == k ? parts : parts(Slice{0, 7})) += 1;
          if (round % 7 == k) eval(whole);
        }
      });
    }
  }
  EXPECT_EQ(whole.to_vector<int>(), std::vector(8, 120));
  EXPECT_EQ(parts.to_vector<int>(), (std::vector{120, 120, 120, 120, 120, 120, 120, 40}));
}

TEST_P(Fusion, APendingResultDoesNotKeepALargerSourceAlive) {
  const std::uint64_t held = device().memory_stats().in_use;
  const Tensor total = sum(eval(ones(1 << 18))), corner = eval(ones({512, 512}))(0, 0) + 1;
  EXPECT_LE(device().memory_stats().in_use, held + 1024);
  EXPECT_EQ(total.item<float>(), 1 << 18);
  EXPECT_EQ(corner.item<float>(), 2);
}

TEST_P(Fusion, ALoopThatAddsNewArraysKeepsFewOfThem) {
  const std::uint64_t held = device().memory_stats().in_use;
  Tensor total = zeros(1 << 15, int32);
  for (int k = 0; k < 40; ++k) {
    total = total + asarray(std::vector(1 << 15, k));
    ASSERT_LE(device().state().pool.stats().in_use, held + (2 << 20));
  }
  EXPECT_EQ(total.to_vector<int>(), std::vector(1 << 15, 780));
}

TEST_P(Fusion, ALoopThatRebindsAndReducesStopsCompilingAndGrowing) {
  if (is_interpreted()) GTEST_SKIP() << "memory is reused only in large arrays";
  const int n = 1 << 18;
  Tensor x = zeros(n, int32), p = ones(n, int32);
  const auto turn = [&](int k) {
    x = x + p * k;
    p = roll(p, 1) + (max(p) & 1);
    return max(p).item<int>();
  };
  for (int k = 0; k < 8; ++k) turn(k);
  const std::uint64_t held = device().memory_stats().in_use;
  const int compiled = device().state().code.compilations();
  for (int k = 8; k < 40; ++k) {
    ASSERT_EQ(turn(k), 2);
    ASSERT_LE(device().state().pool.stats().in_use, held + 8 * n);
  }
  EXPECT_EQ(device().state().code.compilations(), compiled);
  EXPECT_EQ(x.to_vector<int>(), std::vector(n, 2 * 780));
}

TEST_P(Fusion, PairsThatReadAnArrayBeforeAWriteKeepACopyOfItAndNotThemselves) {
  const Tensor x = asarray(iota<int>(2000));
  const Tensor pairs = x(all, newaxis) - x;
  const std::uint64_t held = device().memory_stats().in_use;
  x(Slice{0, 1000}).assign(7);
  EXPECT_LE(device().memory_stats().in_use, held + 10000);
  EXPECT_EQ((pairs(Slice{3, 5}, 1) + x(Slice{999, 1001})).to_vector<int>(), (std::vector{9, 1003}));
}

TEST_P(Fusion, AGatherChecksEveryIndexHoweverLittleOfItIsUsed) {
  const Tensor x = asarray(iota<int>(4)), positions = asarray(std::vector{0, 1, 9});
  LANEWISE_EXPECT_ERROR(KernelFault, (take(x, positions)(Slice{0, 2}) + 1).to_vector<int>(),
                        "index (9)");
  LANEWISE_EXPECT_ERROR(KernelFault, (take(ones(4), positions) * 2).to_vector<float>(),
                        "index (9)");
  LANEWISE_EXPECT_ERROR(KernelFault, where(positions < 4, take(x, positions), 0).to_vector<int>(),
                        "index (9)");
  take(x, positions);
  LANEWISE_EXPECT_ERROR(KernelFault, device().synchronize(), "index (9)");
}

TEST_P(Fusion, KernelsTakeTensorsWithAnyStrides) {
  const Kernel kernel = [](I32 scale, In<int, 2> x, Out<int, 2> out) {
    auto [i, j] = lw::index<2>();
    out(i, j) = scale * x(i, j);
  };
  const Tensor table = asarray(iota<int>(12), {3, 4}) + 1;
  kernel.launch({1, 2}, table(2, 3) - 2, flip(table(all, Slice{{}, {}, 2})),
                table(all, Slice{1, {}, 2})(Slice{0, 2}));
  EXPECT_EQ(table.to_vector<int>(), (std::vector{1, 110, 3, 90, 5, 0, 7, 0, 9, 10, 11, 12}));
  LANEWISE_EXPECT_ERROR(ValueError,
                        kernel.launch({1, 1}, 1, table, broadcast_to(ones(1, int32), {2, 2})),
                        "read-only");
}

}  // namespace
}  // namespace lanewise::tests
