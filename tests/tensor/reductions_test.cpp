// Reductions and softmax, against host loops in higher precision.
#include <algorithm>
#include <cmath>
#include <limits>

#include "support/devices.hpp"
#include "support/expect.hpp"

namespace lanewise::tests {
namespace {

LANEWISE_DEVICE_SUITE(Reductions);

constexpr float nan = std::numeric_limits<float>::quiet_NaN();

TEST_P(Reductions, EachScheduleMatchesAHostLoop) {
  LANEWISE_NEEDS(int64);
  for (const Shape& shape : {Shape{1, 70001, 1},
                             {3, 8192, 1},
                             {300, 8, 1},
                             {77, 33, 1},
                             {1, 2100, 128},
                             {2, 900, 3},
                             {1, 33333, 3},
                             {1, 200001, 1},
                             {3, 17, 1},
                             {5, 7, 67}}) {
    const auto values =
        tabulate<int>(shape.size(), [](std::int64_t k) { return k * k % 1009 - 500; });
    std::vector<int> sums(shape[0] * shape[2]);
    std::vector<int> largest(sums.size(), -1000);
    std::vector<std::int64_t> places(sums.size());
    for (std::int64_t k = 0; k < shape.size(); ++k) {
      const std::int64_t result = k / shape[2] / shape[1] * shape[2] + k % shape[2];
      sums[result] += values[k];
      if (values[k] > largest[result]) places[result] = k / shape[2] % shape[1];
      largest[result] = std::max(largest[result], values[k]);
    }
    const Tensor x = asarray(values, shape);
    ASSERT_EQ(sum(x, {.axis = 1, .dtype = int32}).to_vector<int>(), sums) << to_string(shape);
    ASSERT_EQ(argmax(x, {.axis = 1}).to_vector<std::int64_t>(), places) << to_string(shape);
  }
}

TEST_P(Reductions, LongSumsAreAsAccurateAsPairwiseOnesAndRepeat) {
  const int n = is_interpreted() ? 1 << 18 : 3 << 23;
  const Tensor tenths = eval(full({n / 2, 2}, 0.1f));
  const auto total = sum(tenths).item<float>();
  EXPECT_NEAR(total / (n * double{0.1f}), 1, 4e-7);
  EXPECT_NEAR(sum(tenths, {.axis = 0})(1).item<float>() / (n * 0.5 * 0.1f), 1, 4e-7);
  EXPECT_EQ(sum(tenths).item<float>(), total);
  EXPECT_EQ(sum(ones(50000, float16)).item<float>(), static_cast<float>(f16(50000)));
  EXPECT_EQ(mean(full(50000, 100, float16)).item<float>(), 100);
}

TEST_P(Reductions, NanPropagatesAndTiesGoToTheFirst) {
  LANEWISE_NEEDS(int64);
  const Tensor x = asarray(std::vector<float>{3, nan, 1, nan, 5, 2, 2, 5}, {2, 4});
  EXPECT_TRUE(std::isnan(min(x).item<float>()) && std::isnan(max(x, {.axis = 1})(0).item<float>()));
  EXPECT_EQ(argmin(x, {.axis = 1}).to_vector<std::int64_t>(), (std::vector<std::int64_t>{1, 1}));
  EXPECT_EQ(argmax(x, {.axis = -1}).to_vector<std::int64_t>(), (std::vector<std::int64_t>{1, 0}));
  EXPECT_EQ(argmax(x.T()).item<int>(), 2);
  EXPECT_EQ(argmin(full(3000, std::numeric_limits<float>::infinity())).item<int>(), 0);
}

TEST_P(Reductions, StatisticsAndNormsGiveTheKnownValues) {
  const Tensor x = asarray(std::vector<float>{2, -4, 4, 4, 5, 5, 7, 9}, {2, 4});
  EXPECT_EQ(mean(x, {.axis = 1, .keepdims = true}).shape(), (Shape{2, 1}));
  EXPECT_EQ(mean(x).item<float>(), 4);
  EXPECT_EQ(prod(x, {.axis = 0}).to_vector<float>(), (std::vector<float>{10, -20, 28, 36}));
  EXPECT_NEAR(lw::std(abs(x) + 10000).item<float>(), 2, 1e-6);
  EXPECT_NEAR(var(x, {.axis = {0, 1}, .correction = 1}).item<float>(), 104.0 / 7, 1e-5);
  const double infinity = std::numeric_limits<double>::infinity();
  for (const auto& [ord, norm] : {std::pair{2.0, std::sqrt(232.0)},
                                  {1, 40},
                                  {0, 8},
                                  {3, std::cbrt(1522.0)},
                                  {infinity, 9},
                                  {-infinity, 2}}) {
    EXPECT_NEAR(vector_norm(x, {.ord = ord}).item<float>(), norm, 1e-4) << ord;
  }
  EXPECT_EQ(any(x < 0, {.axis = 1}).to_vector<bool>(), (std::vector{true, false}));
  EXPECT_EQ(all(x - 5, {.axis = 1}).to_vector<bool>(), (std::vector{true, false}));
  EXPECT_EQ(sum(x, {.axis = std::vector<int>()}).to_vector<float>(), x.to_vector<float>());
}

TEST_P(Reductions, IntegersWidenAndEmptyAxesGiveTheIdentityOrAnError) {
  LANEWISE_NEEDS(int64);
  LANEWISE_NEEDS(float64);
  EXPECT_EQ(sum(full(300, 200, uint8)).to_vector<std::uint64_t>(),
            std::vector<std::uint64_t>{60000});
  EXPECT_EQ(sum(arange(10) > 6).to_vector<std::int64_t>(), std::vector<std::int64_t>{3});
  EXPECT_EQ(mean(arange(4)).to_vector<double>(), std::vector{1.5});
  const Tensor none = zeros({2, 0});
  EXPECT_EQ(prod(none).item<float>(), 1);
  EXPECT_TRUE(all(none).item<bool>() && !any(none).item<bool>() &&
              std::isnan(mean(none).item<float>()));
  EXPECT_EQ(max(none, {.axis = 0}).shape(), Shape(0));
  LANEWISE_EXPECT_ERROR(ValueError, max(none), "max", "(2, 0)");
  LANEWISE_EXPECT_ERROR(ValueError, sum(none, {.axis = 2}), "rank 2", "axis 2");
}

TEST_P(Reductions, AnOperandThatNoBufferCouldHoldOnceWidenedIsReduced) {
  LANEWISE_NEEDS(float64);
  const std::uint64_t limit = device().info().limits.buffer_bytes;
  if (is_interpreted() || limit > 1U << 28) GTEST_SKIP() << "its buffers take too long to exceed";
  const auto rows = static_cast<std::int64_t>(limit / 32 + 1);
  const Tensor x = broadcast_to(asarray(std::vector<std::uint8_t>{0, 2, 2, 4}), {rows, 4});
  EXPECT_EQ(sum(x).item<std::int64_t>(), 8 * rows);
  EXPECT_EQ(sum(x > 0).item<std::int64_t>(), 3 * rows);
  EXPECT_EQ(mean(x).item<double>(), 2);
  EXPECT_EQ(var(x).item<double>(), 2);
  EXPECT_EQ(vector_norm(x, {.ord = 1}).item<double>(), 8 * rows);
  LANEWISE_EXPECT_ERROR(OutOfMemory, eval(astype(x, int64)), "its limit is");
}

TEST_P(Reductions, SoftmaxMatchesAHostLoopAndDoesNotOverflow) {
  for (const int length : {1, 5, 100, 4096, 5001, 40000}) {
    const auto values = tabulate<float>(3 * length, [](int k) { return 1000 + 8 * std::sin(k); });
    const Tensor x = asarray(values, {3, length});
    const std::vector<float> rows = softmax(x).to_vector<float>();
    const std::vector<float> columns =
        length == 100 ? softmax(contiguous(x.T()), 0).T().to_vector<float>() : rows;
    for (int row = 0; row < 3; ++row) {
      double total = 0;
      for (int k = row * length; k < (row + 1) * length; ++k) total += std::exp(values[k] - 1000.0);
      for (int k = row * length; k < (row + 1) * length; ++k) {
        ASSERT_NEAR(rows[k] * total / std::exp(values[k] - 1000.0), 1, 1e-5) << length;
        ASSERT_NEAR(columns[k] / rows[k], 1, 1e-5);
      }
    }
  }
}

TEST_P(Reductions, SoftmaxOfLongRowsKeepsMasksAndNans) {
  constexpr int length = 33003;
  constexpr float infinity = std::numeric_limits<float>::infinity();
  std::vector<float> values(std::size_t{3} * length, -infinity);
  values[length - 2] = values[length - 1] = -5000;
  values[length + 7] = nan;
  values[length + 8] = 1;
  const std::vector<float> got = softmax(asarray(values, {3, length})).to_vector<float>();
  for (int k = 0; k < length; ++k) {
    ASSERT_NEAR(got[k], k < length - 2 ? 0 : 0.5, 1e-6) << k;
    ASSERT_TRUE(!has_exact_floats() ||
                (std::isnan(got[length + k]) && std::isnan(got[2 * length + k])));
  }
}

}  // namespace
}  // namespace lanewise::tests
