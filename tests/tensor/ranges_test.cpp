// Reductions whose partial results would leave the type's range, against exact values.
#include <cmath>
#include <limits>

#include "support/devices.hpp"
#include "support/expect.hpp"
#include "tensor/graph/storage.hpp"

namespace lanewise::tests {
namespace {

LANEWISE_DEVICE_SUITE(Ranges);

constexpr float largest = std::numeric_limits<float>::max();

Tensor of(const std::vector<float>& values) { return asarray(values); }

testing::AssertionResult all_near(const Tensor& got, double expected) {
  for (const float value : got.to_vector<float>()) {
    if (!(std::abs(value - expected) <= 1e-6 * std::abs(expected)))
      return testing::AssertionFailure() << value << " is not " << expected;
  }
  return testing::AssertionSuccess();
}

TEST_P(Ranges, ReportedCasesGiveTheRightValues) {
  EXPECT_EQ(var(of(std::vector(7, 1000000.1f))).item<float>(), 0);
  EXPECT_EQ(prod(tile(of({2, 0.5}), 5000)).item<float>(), 1);
  EXPECT_TRUE(all_near(vector_norm(of({3e20f, 4e20f, 0})), 5e20));
  EXPECT_TRUE(all_near(vector_norm(of({3e-25f, 4e-25f, 0})), 5e-25));
  EXPECT_EQ(vector_norm(of({0x3p-140f, 0x4p-140f, 0})).to_vector<float>()[0], 0x5p-140f);
}

TEST_P(Ranges, EachScheduleKeepsTheRange) {
  for (const Shape& shape : {Shape{2, 20002, 1}, {3, 1100, 8}}) {
    // The middle axis has one value in its first half, and another in its second.
    const auto halves = [&](float first, float second) {
      return asarray(
          tabulate<float>(
              shape.size(),
              [&](int k) { return k / shape[2] % shape[1] < shape[1] / 2 ? first : second; }),
          shape);
    };
    SCOPED_TRACE(to_string(shape));
    EXPECT_TRUE(all_near(mean(halves(largest, largest), {.axis = 1}), largest));
    EXPECT_TRUE(all_near(lw::std(halves(largest, -largest), {.axis = 1}), largest));
    EXPECT_TRUE(all_near(lw::std(halves(1e-30f, 3e-30f), {.axis = 1}), 1e-30));
    EXPECT_TRUE(all_near(lw::std(halves(0x1p23f, 0x1p23f + 1), {.axis = 1}), 0.5));
    EXPECT_TRUE(all_near(lw::std(halves(0.1f, 0.1f), {.axis = 1}), 0));
    EXPECT_TRUE(all_near(prod(halves(0x1p100f, 0x1p-100f), {.axis = 1}), 1));
    EXPECT_TRUE(all_near(prod(halves(largest, 0), {.axis = 1}), 0));
    EXPECT_TRUE(all_near(vector_norm(halves(3e30f, 4e30f), {.axis = 1}),
                         5e30 * std::sqrt(0.5 * static_cast<double>(shape[1]))));
  }
}

TEST_P(Ranges, WideStatesOfNarrowElementsFitAGroup) {
  const Tensor x =
      asarray(tabulate<float>(64000, [](int k) { return k / 32 % 2 * 4; }), {2000, 32});
  for (const DType type : {bfloat16, int8}) {
    if (type == int8 && !has(float64)) continue;
    EXPECT_TRUE(all_near(astype(lw::std(eval(astype(x, type)), {.axis = 0}), float32), 2));
  }
  // A software adapter takes seconds to compile these logarithms.
  if (GetParam() == "webgpu" && !device().info().is_gpu) return;
  EXPECT_TRUE(all_near(vector_norm(x(Slice{0, 16}, 0) * 1e30f, {.ord = 3}), 8e30));
}

TEST_P(Ranges, SeveralAxesAndDeferredOperandsTakeOnePass) {
  const Tensor x = asarray(tabulate<float>(600, [](int k) { return k % 2; }), {10, 6, 10});
  const Tensor scaled = x * 2e30f;
  EXPECT_TRUE(all_near(lw::std(scaled, {.axis = {0, 2}}), 1e30));
  EXPECT_TRUE(scaled.storage()->is_pending());
}

TEST_P(Ranges, AProductsExponentMayPass32Bits) {
  if (is_interpreted()) GTEST_SKIP() << "it takes too many factors";
  const Tensor x = broadcast_to(reshape(of({0x1p126f, 0x1p-126f}), {2, 1}), {2, 18000000});
  EXPECT_EQ(prod(x).item<float>(), 1);
  EXPECT_EQ(prod(x, {.axis = 1}).to_vector<float>(), (std::vector{INFINITY, 0.0f}));
}

}  // namespace
}  // namespace lanewise::tests
