// Both sides of each limit that does not depend on the device.
#include <limits>

#include "support/devices.hpp"
#include "support/expect.hpp"
#include "support/small_stack.hpp"

namespace lanewise::tests {
namespace {

class Limits : public testing::Test {
  Scope scope_ = Device("reference").use();
};

void nest(int depth, const Out<int>& out) {
  if (depth == 0) return out[0] = 1;
  if_(lw::index() == 0, [&] { nest(depth - 1, out); });
}

TEST_F(Limits, BlocksNest200Deep) {
  EXPECT_EQ(Kernel([](Out<int> out) { nest(200, out); }).run<int>(1), std::vector{1});
  LANEWISE_EXPECT_ERROR(CompileError, Kernel([](Out<int> out) { nest(201, out); }), "201 deep",
                        "limit is 200");
}

TEST_F(Limits, AShapeHas8Axes) {
  EXPECT_EQ(zeros({1, 1, 1, 1, 1, 1, 1, 2}).size(), 2);
  LANEWISE_EXPECT_ERROR(ValueError, zeros({1, 1, 1, 1, 1, 1, 1, 1, 2}), "more than 8 axes");
}

Kernel with_products(int count) {
  return [count](InOut<int> x) {
    const I32 factor = x[0];
    I32 product = factor;
    for (int k = 0; k < count; ++k) product *= factor;
    x[0] = product;
  };
}

TEST_F(Limits, AKernelHas200000Operations) {
  EXPECT_EQ(with_products(199'998).run<int>(1, std::vector{-1}), std::vector{-1});
  LANEWISE_EXPECT_ERROR(CompileError, with_products(199'999).run<int>(1, std::vector{-1}),
                        "200001 operations", "limit is 200000");
}

TEST_F(Limits, AnEndlessHostLoopIsRefused) {
  LANEWISE_EXPECT_ERROR(CompileError, with_products(std::numeric_limits<int>::max()),
                        "limit of 2000000");
}

I32 count_down(const I32& value, std::int64_t steps) {
  return steps == 0 ? value : count_down(value - 1, steps - 1) + 1;
}

TEST_F(Limits, HostRecursionIsRefusedBeforeTheStackOverflows) {
  const auto with_steps = [](std::int64_t steps) {
    return Kernel([=](Out<int> out) { out[0] = count_down(7, steps); });
  };
  EXPECT_EQ(with_steps(1000).run<int>(1), std::vector{7});
  on_small_stack([&] { LANEWISE_EXPECT_ERROR(CompileError, with_steps(-1), "stack"); });
}

TEST_F(Limits, AtMost200ReturnsComeBeforeABarrier) {
  const auto with_returns = [](int count) {
    return Kernel({.group = {2}}, [=](I32 stop, Out<int> out) {
      for (int k = 0; k < count; ++k) if_(stop == k, [] { return_(); });
      barrier();
      out[lw::index()] = 1;
    });
  };
  EXPECT_EQ(with_returns(200).run<int>(2, -1), (std::vector{1, 1}));
  LANEWISE_EXPECT_ERROR(CompileError, with_returns(201), "201 returns", "limit is 200");
}

TEST_F(Limits, AHugeArrayIsRefusedWhenItIsRecorded) {
  LANEWISE_EXPECT_ERROR(CompileError, Kernel([] { const Local<int, 2> own({1 << 20, 1 << 20}); }),
                        "(1048576, 1048576)", "268435456");
}

}  // namespace
}  // namespace lanewise::tests
