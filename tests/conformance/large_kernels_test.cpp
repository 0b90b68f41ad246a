// Kernels that are long or deep, and the limits that depend on the device.
#include <algorithm>
#include <deque>

#include "support/devices.hpp"
#include "support/expect.hpp"
#include "support/small_stack.hpp"

namespace lanewise::tests {
namespace {

LANEWISE_DEVICE_SUITE(LargeKernels);

/// More than WGSL lets blocks nest.
constexpr int links = 130;

TEST_P(LargeKernels, ALongStraightKernelGivesTheHostsResult) {
  const auto mix = [](auto value) {
    for (unsigned k = 0; k < 250; ++k) value = (value ^ value >> 7) * 0x9e3779b1U + k;
    return value;
  };
  const Kernel kernel = [&](Out<unsigned> out) {
    out[lw::index()] = mix(cast<unsigned>(lw::index()));
  };
  EXPECT_EQ(kernel.run<unsigned>(40), tabulate<unsigned>(40, [&](unsigned k) { return mix(k); }));
}

TEST_P(LargeKernels, ALongChainOfSelectsLoadsOnlyWhatIsChosen) {
  const Kernel kernel = [](In<int> x, Out<int> out) {
    const I32 i = lw::index();
    I32 chosen = -1;
    // In any lane but its own, each load is out of range.
    for (int k = 0; k < links; ++k) chosen = select(i == k, x[(i - k) * 2 + k % 2], chosen);
    out[i] = chosen;
  };
  EXPECT_EQ(kernel.run<int>(links + 2, std::vector{5, 8}),
            tabulate<int>(links + 2, [](int k) { return k < links ? 5 + 3 * (k % 2) : -1; }));
}

TEST_P(LargeKernels, ALongChainOfConditionsStopsAtTheFirstThatDecides) {
  constexpr int count = 10;
  const Kernel kernel = [](In<int> x, Out<int> out) {
    const I32 i = lw::index();
    Bool found = false;
    for (int k = count - 1; k >= 0; --k) found = i + k < x.shape() && (x[i + k] == 30 || found);
    out[i] = cast<int>(found);
  };
  EXPECT_EQ(kernel.run<int>(40, iota<int>(35)),
            tabulate<int>(40, [](int k) { return k <= 30 && k + count > 30; }));

  const Kernel faulty = [](In<int> x, Out<int> out) {
    Bool found = false;
    for (int k = 24; k >= 0; --k) found = x[k] < 0 || found;
    out[0] = cast<int>(found);
  };
  LANEWISE_EXPECT_ERROR(KernelFault, faulty.run<int>(1, iota<int>(22)), "(22)");
}

TEST_P(LargeKernels, ManyReturnsEachEndTheirLanes) {
  const Kernel kernel({.group = {8}}, [](Out<int> out) {
    const I32 i = lw::index();
    barrier();
    I32 steps = 0;
    for (int k = 0; k < links; ++k) {
      const auto leave_at = [&](const I32& lane) {
        if_(i == lane, [&] {
          out[i] = steps;
          return_();
        });
      };
      if (k % 50 == 49) {
        for (auto lane : range(k, k + 1)) leave_at(lane);
      } else {
        leave_at(k);
      }
      steps += 2;
    }
    out[i] = -1;
  });
  EXPECT_EQ(kernel.run<int>(136), tabulate<int>(136, [](int k) { return k < links ? 2 * k : -1; }));
}

TEST_P(LargeKernels, ALanesValueMovesAlongALongChainOfVariables) {
  const Kernel kernel = [](I32 steps, Out<int> out) {
    std::deque<I32> cells(30);
    for (auto step : range(steps)) {
      for (int k = 0; k < 29; ++k) cells[k] = cells[k + 1] + 1;
      cells[29] = lw::index() + step;
    }
    out[lw::index()] = cells[0];
  };
  EXPECT_EQ(kernel.run<int>(40, 32), tabulate<int>(40, [](int k) { return k + 2 + 29; }));
}

void nest(int level, int depth, const Out<int>& out) {
  if (level == depth) return;
  if_(lw::index() > level, [&] {
    out[lw::index()] = level + 1;
    nest(level + 1, depth, out);
  });
}

TEST_P(LargeKernels, DeepBlocksCompileOnAThreadWithASmallStack) {
  const Kernel kernel = [](Out<int> out) { nest(0, 68, out); };
  on_small_stack([&] {
    const auto scope = device().use();
    EXPECT_EQ(kernel.run<int>(110), tabulate<int>(110, [](int k) { return std::min(k, 68); }));
  });
}

TEST_P(LargeKernels, CodeGrowsInProportionToItsDepth) {
  const auto lines_at = [&](int depth) {
    const Kernel kernel = [&](Out<int> out) { nest(0, depth, out); };
    return std::ranges::count(kernel.source(device()), '\n');
  };
  EXPECT_LE(lines_at(60), 10 * lines_at(6));
}

TEST_P(LargeKernels, NestingPastWhatWebGPUCanRunIsRefused) {
  if (GetParam() != "webgpu") GTEST_SKIP() << "this device has no limit of its own";
  const bool emulated = !device().info().is_gpu;
  const Kernel deep = [](Out<int> out) { nest(0, 130, out); };
  LANEWISE_EXPECT_ERROR(Unsupported, deep.run<int>(1), emulated ? "73 deep" : "121 deep",
                        emulated ? "is 72" : "is 120");
  const auto run_with_continues = [](int count) {
    const Kernel kernel = [&](I32 steps, Out<int> out) {
      for (auto step : range(steps)) {
        for (int k = 0; k < count; ++k) if_(lw::index() == k, [] { continue_(); });
        out[lw::index()] = step;
      }
    };
    return kernel.run<int>(100, 2);
  };
  EXPECT_EQ(run_with_continues(68), tabulate<int>(100, [](int k) { return k >= 68; }));
  if (emulated) {
    LANEWISE_EXPECT_ERROR(Unsupported, run_with_continues(90), "is 72");
  }
}

TEST_P(LargeKernels, LocalAndSharedArraysEndAtTheDevicesLimits) {
  const DeviceLimits limits = device().info().limits;
  const auto run = [](std::int64_t local_bytes, std::int64_t shared_bytes) {
    const Kernel kernel({.group = {1}}, [&](I32 back, Out<int> out) {
      const Local<int> own(local_bytes / 4, uninitialized);
      const Shared<int> tile(shared_bytes / 4, uninitialized);
      own[own.shape() - 1] = back + 2;
      tile[tile.shape() - back] = 4;
      out[0] = own[own.shape() - 1] + tile[tile.shape() - 1];
    });
    return kernel.run<int>(1, 1);
  };
  EXPECT_EQ(run(limits.local_bytes, limits.shared_bytes), std::vector{7});
  LANEWISE_EXPECT_ERROR(Unsupported, run(limits.local_bytes + 16, 16), "Local",
                        std::to_string(limits.local_bytes + 16));
  LANEWISE_EXPECT_ERROR(Unsupported, run(16, limits.shared_bytes + 16), "Shared",
                        std::to_string(limits.shared_bytes + 16));
}

}  // namespace
}  // namespace lanewise::tests
