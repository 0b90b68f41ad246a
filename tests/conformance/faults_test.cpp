// Bounds checks and `check`.
#include "support/devices.hpp"
#include "support/expect.hpp"

namespace lanewise::tests {
namespace {

LANEWISE_DEVICE_SUITE(Faults);

KernelFault::Details fault_of(const Device& device) {
  try {
    device.synchronize();
  } catch (const KernelFault& fault) {
    return fault.details();
  }
  ADD_FAILURE() << "there was no fault";
  return {};
}

using Sizes = std::vector<std::int64_t>;

TEST_P(Faults, ALoadOutOfRangeGivesZeroAndNamesItsIndexLengthAndLine) {
  const int line = __LINE__ + 2;
  const Kernel shifted({.name = "shifted"}, [](In<int> x, Out<int> out) {
    const I32 value = x[lw::index() + 2];
    out[lw::index()] = value + 1;
  });
  const Buffer<int> out(device(), 3);
  shifted.launch(3, buffer<int>({1, 2, 3, 4}), out);
  LANEWISE_EXPECT_ERROR(KernelFault, out.read(),
                        "kernel \"shifted\" (faults_test.cpp:" + std::to_string(line) +
                            "): index (4) is outside argument 1 of shape (4), at lane (2).");
  EXPECT_EQ(out.read(), (std::vector{4, 5, 1}));
}

TEST_P(Faults, AStoreOutOfRangeIsDroppedEvenInsideTheAllocation) {
  const Kernel kernel = [](InOut<int, 2> m) {
    auto [i, j] = lw::index<2>();
    m(i, select(i == 1 && j == 37, 40, j)) = 1;
  };
  const Buffer<int> m(device(), {3, 40});
  kernel.launch({2, 40}, m);
  const auto fault = fault_of(device());
  EXPECT_EQ(fault.index, (Sizes{1, 40}));
  EXPECT_EQ(fault.shape, (Sizes{3, 40}));
  EXPECT_EQ(fault.lane, (Sizes{1, 37}));
  EXPECT_EQ(m.read(), tabulate<int>(120, [](int k) { return k < 80 && k != 77; }));
}

template <class Index>
void expect_bad_indices_fault(const Device& device, std::initializer_list<Index> indices) {
  const Kernel gather = [](In<float> x, In<Index> order, Out<float> out) {
    out[lw::index()] = x[order[lw::index()]];
  };
  for (const Index bad : indices) {
    std::vector<Index> order(100, 1);
    order[61] = bad;
    LANEWISE_EXPECT_ERROR(KernelFault, gather.run<float>(100, std::vector<float>{1, 2}, order),
                          "index (" + std::to_string(bad) + ")", "lane (61)");
  }
  device.synchronize();
}

TEST_P(Faults, NoIndexOfAnyTypeWrapsIntoRange) {
  expect_bad_indices_fault<int>(device(), {-1, 2, (1 << 30) + 1, -2147483647});
  expect_bad_indices_fault<unsigned>(device(), {2, 4294967295U});
  expect_bad_indices_fault<std::int8_t>(device(), {-128});
  LANEWISE_NEEDS(int64);
  expect_bad_indices_fault<std::int64_t>(device(), {(1LL << 32) + 1, -(1LL << 32)});
  expect_bad_indices_fault<std::uint64_t>(device(), {(1ULL << 63) + 1});
}

TEST_P(Faults, AProofForOneLaunchIsNotUsedForAnother) {
  const Kernel kernel = [](I32 shift, In<int> x, Out<int> out) {
    out[lw::index()] = x[lw::index() * 2 + shift];
  };
  const auto x = buffer(iota<int>(8));
  EXPECT_EQ(kernel.run<int>(4, 1, x), (std::vector{1, 3, 5, 7}));
  LANEWISE_EXPECT_ERROR(KernelFault, kernel.run<int>(4, 2, x), "index (8)");
  LANEWISE_EXPECT_ERROR(KernelFault, kernel.run<int>(5, 1, x), "index (9)");
  LANEWISE_EXPECT_ERROR(KernelFault, kernel.run<int>(4, 1, x.slice(0, 7)), "shape (7)");
  LANEWISE_EXPECT_ERROR(KernelFault, kernel.run<int>(4, buffer<int>({-1}), x), "index (-1)");
  LANEWISE_EXPECT_ERROR(KernelFault, kernel.run<int>(1, 0, x.slice(8, 8)), "shape (0)");
  EXPECT_EQ(kernel.run<int>(4, 0, x), (std::vector{0, 2, 4, 6}));
}

TEST_P(Faults, SharedLocalAndAtomicAccessesAreChecked) {
  const Kernel kernel({.group = {4}}, [](In<int> at, InOut<int> out) {
    Shared<int> tile(4);
    Local<int, 2> own({2, 3});
    own(1, at[1]) = 5;
    atomic_add(out[at[2]], tile[at[0]] + own(1, 0));
  });
  EXPECT_EQ(kernel.run<int>(4, std::vector{3, 0, 0}, std::vector{0}), std::vector{20});
  LANEWISE_EXPECT_ERROR(KernelFault, kernel.run<int>(4, std::vector{4, 0, 0}, std::vector{0}),
                        "Shared", "index (4)", "shape (4)");
  LANEWISE_EXPECT_ERROR(KernelFault, kernel.run<int>(4, std::vector{0, 3, 0}, std::vector{0}),
                        "Local", "index (1, 3)", "shape (2, 3)");
  LANEWISE_EXPECT_ERROR(KernelFault, kernel.run<int>(4, std::vector{0, 0, 1}, std::vector{0}),
                        "argument 2", "index (1)");
}

TEST_P(Faults, ALaneReportsItsFirstFaultEvenIfItReturns) {
  const Kernel kernel = [](In<int> x, InOut<int> out) {
    for (auto k : range(5, 9)) out[0] += x[k];
    if_(out[0] == 0, [] { return_(); });
    out[0] = 1;
  };
  LANEWISE_EXPECT_ERROR(KernelFault, kernel.run<int>(1, std::vector{1}, std::vector{0}),
                        "index (5)");
}

TEST_P(Faults, QuietBoundsGiveZerosWithoutAnException) {
  const Kernel kernel({.bounds = Bounds::quiet},
                      [](In<int> x, InOut<int> out) { out[lw::index()] = x[lw::index() - 1] + 1; });
  EXPECT_EQ(kernel.run<int>(400, std::vector{5, 6}, std::vector<int>(4)),
            (std::vector{1, 6, 7, 1}));
}

TEST_P(Faults, CheckReportsItsMessageAndLaneOnce) {
  const Kernel kernel({.bounds = Bounds::quiet},
                      [](In<float> x) { check(x[lw::index()] >= 0, "depth is negative"); });
  kernel.launch(3, buffer<float>({1, 2, 3}));
  kernel.launch(3, buffer<float>({1, -2, 3}));
  LANEWISE_EXPECT_ERROR(KernelFault, device().synchronize(), "lane (1)", "depth is negative");
  EXPECT_NO_THROW(device().synchronize());
}

TEST_P(Faults, AFaultOutlivesItsKernelAndEveryKindOfWaitThrowsIt) {
  const Buffer<int> out(device(), 1);
  const auto fail = [&] {
    Kernel({.name = "gone"}, [](InOut<int> x) { x[lw::index() + 1] = 1; }).launch(100000, out);
  };
  fail();
  LANEWISE_EXPECT_ERROR(KernelFault, out.read_async().get(), "\"gone\"");
  fail();
  LANEWISE_EXPECT_ERROR(KernelFault, Event::record(device()).synchronize(), "\"gone\"");
  {
    const Stream stream(device());
    const auto on = stream.use();
    fail();
    LANEWISE_EXPECT_ERROR(KernelFault, stream.synchronize(), "\"gone\"");
    fail();
  }
  LANEWISE_EXPECT_ERROR(KernelFault, device().synchronize(), "\"gone\"");
}

TEST_P(Faults, ReadingAResultOnAnotherStreamThrowsItsFault) {
  const Buffer<int> out(device(), 1);
  const Stream stream(device());
  {
    const auto on = stream.use();
    Kernel([](InOut<int> x) { x[0] = x[7]; }).launch(1, out);
  }
  LANEWISE_EXPECT_ERROR(KernelFault, out.read(), "index (7)");
  EXPECT_NO_THROW(stream.synchronize());
}

}  // namespace
}  // namespace lanewise::tests
