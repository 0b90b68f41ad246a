// Running totals, against host loops.
#include <algorithm>
#include <cmath>

#include "algorithms/data.hpp"

namespace lanewise::tests {
namespace {

LANEWISE_DEVICE_SUITE(Cumulative);

template <class T, class Combine>
std::vector<T> running(std::vector<T> values, const Shape& shape, const Combine& combine) {
  for (std::int64_t k = 0; k < shape.size(); ++k) {
    if (k / shape[2] % shape[1] != 0) values[k] = combine(values[k - shape[2]], values[k]);
  }
  return values;
}

TEST_P(Cumulative, EachScheduleMatchesAHostLoop) {
  for (const Shape& shape : {Shape{1, 1, 1},
                             {70, 9, 1},
                             {5, 100, 1},
                             {3, 8192, 1},
                             {2, 20011, 1},
                             {1, 300001, 1},
                             {2, 700, 3},
                             {1, 2100, 9},
                             {3, 70, 67}}) {
    const auto values = scattered<int>(shape.size(), -1000, 1000);
    const Tensor x = asarray(values, shape);
    ASSERT_EQ(cumulative_sum(x, {.axis = 1, .dtype = int32}).to_vector<int>(),
              running(values, shape, std::plus()))
        << to_string(shape);
  }
}

TEST_P(Cumulative, WideValuesCrossTiles) {
  LANEWISE_NEEDS(int64);
  const Shape shape{2, 9001, 1};
  const auto values = scattered<int>(shape.size(), -100, 2000000000);
  EXPECT_EQ(cumulative_sum(asarray(values, shape), {.axis = 1}).to_vector<std::int64_t>(),
            running(Positions(values.begin(), values.end()), shape, std::plus()));
}

TEST_P(Cumulative, ProductsAndExtremesMatchOnAReversedView) {
  const Shape shape{1, 9000, 1};
  auto values = scattered<unsigned>(shape.size(), 1, 1 << 30);
  for (unsigned& value : values) value |= 1;  // So that the product never wraps to 0.
  const Tensor x = flip(asarray(std::vector(values.rbegin(), values.rend())));
  EXPECT_EQ(cumulative_prod(x, {.dtype = uint32}).to_vector<unsigned>(),
            running(values, shape, std::multiplies()));
  EXPECT_EQ(cumulative_max(x).to_vector<unsigned>(), running(values, shape, std::ranges::max));
  EXPECT_EQ(cumulative_min(x).to_vector<unsigned>(), running(values, shape, std::ranges::min));
}

TEST_P(Cumulative, LongFloatSumsAreAccurateAndRepeat) {
  const int n = is_interpreted() || !device().info().is_gpu ? 50000 : 40000001;
  const auto values = tabulate<float>(n, [](int k) { return 0.1 + k % 7 * 0.01; });
  const Tensor x = asarray(values);
  const std::vector<float> first = cumulative_sum(x).to_vector<float>();
  double total = 0;
  for (int k = 0; k < n; ++k) {
    total += values[k];
    if (std::abs(first[k] / total - 1) > 1e-5) FAIL() << k << ": " << first[k] << " for " << total;
  }
  for (int again = 0; again < 3; ++again)
    ASSERT_TRUE(cumulative_sum(x).to_vector<float>() == first);
}

TEST_P(Cumulative, ASumOfPositiveFloatsNeverFalls) {
  const int longest = device().info().is_gpu ? 20000001 : 300001;
  for (const Shape& shape : {Shape{1, longest, 1}, {3, 900, 1}, {2, 700, 3}, {1, 2100, 9}}) {
    // Most elements are far below the rounding error of the sum.
    const auto sizes = scattered<int>(shape.size(), 0, 9999);
    const auto values = tabulate<float>(shape.size(), [&](int k) {
      return sizes[k] % 4 == 0 ? sizes[k] * 0.37 : sizes[k] % 3 * 1e-9;
    });
    const Tensor sums = cumulative_sum(asarray(values, shape), {.axis = 1});
    EXPECT_FALSE(any(sums(all, Slice{1}) < sums(all, Slice{0, -1})).item<bool>())
        << to_string(shape);
  }
}

TEST_P(Cumulative, ExactSumsOfBothSignsStayExact) {
  for (const Shape& shape : {Shape{1, 20011, 1}, {1, 2100, 9}}) {
    const auto values = scattered<float>(shape.size(), -1000, 1000);
    ASSERT_EQ(cumulative_sum(asarray(values, shape), {.axis = 1}).to_vector<float>(),
              running(values, shape, std::plus()));
  }
}

TEST_P(Cumulative, ProductsComeBackFromBeyondTheRangeOnEachSchedule) {
  for (const Shape& shape : {Shape{2, 20, 1}, {2, 9001, 1}, {1, 700, 3}, {1, 2100, 9}}) {
    // Powers of two, which go far up, then far down, and now and then return to near 1.
    const std::vector<int> noise = scattered<int>(shape.size(), -20, 20);
    const auto powers = tabulate<int>(shape.size(), [&](int k) {
      const std::int64_t place = k / shape[2] % shape[1], period = shape[1] / 4;
      const int sign = place / period % 3 == 0 ? 1 : -1;
      return sign * 100 + (place == 0 ? 0 : noise[k] - noise[k - shape[2]]) / 2;
    });
    const std::vector<int> totals = running(powers, shape, std::plus());
    const auto as_floats = [](const std::vector<int>& exponents) {
      return tabulate<float>(std::ssize(exponents),
                             [&](int k) { return std::ldexp(1.0f, exponents[k]); });
    };
    ASSERT_EQ(cumulative_prod(asarray(as_floats(powers), shape), {.axis = 1}).to_vector<float>(),
              as_floats(totals))
        << to_string(shape);
  }
}

TEST_P(Cumulative, AVeryLongProductKeepsItsExponent) {
  if (is_interpreted()) GTEST_SKIP() << "it takes too many factors";
  LANEWISE_NEEDS(float64);
  constexpr int half = 2200000;
  const Tensor products = cumulative_prod(repeat(asarray(std::vector{0x1p1000, 0x1p-1000}), half));
  EXPECT_EQ(sum(isfinite(products), {.dtype = int32}).item<int>(), 3);
  EXPECT_EQ(products(Slice{-2}).to_vector<double>(), (std::vector{0x1p1000, 1.0}));
}

TEST_P(Cumulative, TypesInitialValuesAndNanFollowNumPy) {
  const Tensor bytes = astype(ints({200, 100, 1}), uint8);
  EXPECT_EQ(as_ints(cumulative_sum(bytes, {.dtype = uint8})), (std::vector{200, 44, 45}));
  EXPECT_EQ(as_ints(cumulative_sum(bytes, {.dtype = int32, .include_initial = true})),
            (std::vector{0, 200, 300, 301}));
  EXPECT_EQ(as_ints(cumulative_max(ints({0, 1, 0}) == 1)), (std::vector{0, 1, 1}));
  EXPECT_EQ(cumulative_sum(ones(4096, float16))(-1).item<float>(), 4096);
  EXPECT_EQ(cumulative_prod(zeros({2, 0}), {.axis = 1, .include_initial = true}).to_vector<float>(),
            (std::vector<float>{1, 1}));
  EXPECT_EQ(as_ints(isnan(cumulative_min(asarray(std::vector<float>{1, NAN, 0})))),
            (std::vector{0, 1, 1}));
  LANEWISE_EXPECT_ERROR(ValueError, cumulative_sum(zeros({2, 3})), "(2, 3)", "axis");
  if (!has(uint64)) return;
  EXPECT_EQ(cumulative_sum(bytes).dtype(), uint64);
}

}  // namespace
}  // namespace lanewise::tests
