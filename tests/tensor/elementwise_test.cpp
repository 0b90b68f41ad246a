// Elementwise functions, promotion and in-place updates.
#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "support/devices.hpp"
#include "support/expect.hpp"

namespace lanewise::tests {
namespace {

LANEWISE_DEVICE_SUITE(Elementwise);

constexpr float infinity = std::numeric_limits<float>::infinity();
constexpr float nan = std::numeric_limits<float>::quiet_NaN();

template <class T>
Tensor of(std::initializer_list<T> values) {
  return asarray(std::vector<T>(values));
}

/// Tells zeros apart by their sign, and takes NaN for NaN.
testing::AssertionResult same(const Tensor& got, const std::vector<float>& expected) {
  const std::vector<float> values = got.to_vector<float>();
  const auto equal = [](float a, float b) {
    return std::isnan(a) ? std::isnan(b) : a == b && std::signbit(a) == std::signbit(b);
  };
  return std::ranges::equal(values, expected, equal) ? testing::AssertionSuccess()
                                                     : testing::AssertionFailure() << got;
}

TEST_P(Elementwise, ArithmeticIsCorrectlyRoundedAndNeverFused) {
  if (!has_exact_floats()) GTEST_SKIP() << "WGSL allows looser floats";
  const auto x = tabulate<float>(
      999, [](int k) { return std::ldexp(std::abs(std::sin(k + 1.0)), k % 160 - 140); });
  const auto y = tabulate<float>(999, [](int k) { return 3 * std::cos(k * 0.7); });
  const Tensor a = asarray(x);
  const Tensor b = asarray(y);
  EXPECT_TRUE(same(b * b - a / b + sqrt(a) * 0.1, tabulate<float>(999, [&](int k) {
                     return y[k] * y[k] - x[k] / y[k] + std::sqrt(x[k]) * 0.1f;
                   })));
}

TEST_P(Elementwise, EachFloatFunctionIsTheOneOfItsName) {
  const std::vector<float> x{0.25f, 0.5f, 0.875f};
  const Tensor a = asarray(x);
  const auto expect = [&](const Tensor& got, double (*function)(double)) {
    const std::vector<float> values = got.to_vector<float>();
    for (int k = 0; k < 3; ++k) EXPECT_NEAR(values[k], function(x[k]), 1e-5) << got;
  };
#define EXPECT_FUNCTION(name) expect(lw::name(a), [](double v) { return std::name(v); })
  EXPECT_FUNCTION(acos), EXPECT_FUNCTION(asin), EXPECT_FUNCTION(asinh), EXPECT_FUNCTION(atan),
      EXPECT_FUNCTION(atanh);
  EXPECT_FUNCTION(cos), EXPECT_FUNCTION(cosh), EXPECT_FUNCTION(sin), EXPECT_FUNCTION(sinh),
      EXPECT_FUNCTION(tan), EXPECT_FUNCTION(tanh);
  EXPECT_FUNCTION(exp), EXPECT_FUNCTION(expm1), EXPECT_FUNCTION(log), EXPECT_FUNCTION(log1p),
      EXPECT_FUNCTION(log2), EXPECT_FUNCTION(log10);
  EXPECT_FUNCTION(erf), EXPECT_FUNCTION(ceil), EXPECT_FUNCTION(floor), EXPECT_FUNCTION(trunc);
  expect(acosh(a + 1), [](double v) { return std::acosh(v + 1); });
  expect(atan2(a, -2), [](double v) { return std::atan2(v, -2); });
  expect(hypot(a, 2) + pow(3, a), [](double v) { return std::hypot(v, 2) + std::pow(3, v); });
  expect(logaddexp(a, 0.5), [](double v) { return std::log(std::exp(v) + std::exp(0.5)); });
  expect(reciprocal(+a) + square(a) + abs(-a), [](double v) { return 1 / v + v * v + v; });
}

// The expected values are NumPy's.
TEST_P(Elementwise, SpecialValuesFollowNumPy) {
  if (!has_exact_floats()) GTEST_SKIP() << "WGSL allows looser floats";
  const Tensor a = of<float>({-7, 7, 1, -1, 0, 6, -1, infinity, 1});
  const Tensor b = of<float>({2, -2, 0, infinity, -3, -3, 0.1f, 2, 0.1f});
  // With an infinite operand, it follows the standard instead.
  EXPECT_TRUE(same(floor_divide(a, b), {-4, -4, infinity, -0.0f, -0.0f, -2, -10, infinity, 9}));
  EXPECT_TRUE(same(a % b, {1, -1, nan, infinity, -0.0f, -0.0f, 1.4901161e-08f, nan, 0.09999999f}));
  EXPECT_TRUE(same(round(of<float>({0.5, 1.5, -2.5, -0.25})), {0, 2, -2, -0.0f}));
  EXPECT_TRUE(same(sign(of<float>({-3, -0.0f, 2, nan})), {-1, 0, 1, nan}));
  EXPECT_TRUE(same(logaddexp(of<float>({-infinity, infinity, 1000, nan}),
                             of<float>({-infinity, infinity, 0, 1})),
                   {-infinity, infinity, 1000, nan}));
  EXPECT_TRUE(same(clip(of<float>({-5, 0.5, 5, nan}), 0, 1), {0, 0.5, 1, nan}));
  EXPECT_TRUE(same(copysign(of<float>({2, 0}), -1), {-2, -0.0f}));
  const std::vector<float> from{1, 1, -1, 0, -0.0f, infinity, 2, nan, 3e38f};
  const std::vector<float> towards{2, 0, 5, -1, 0, 0, nan, 1, infinity};
  EXPECT_TRUE(same(nextafter(asarray(from), asarray(towards)),
                   tabulate<float>(9, [&](int k) { return std::nextafter(from[k], towards[k]); })));
  const Tensor special = of<float>({nan, -infinity, -0.0f, 1});
  EXPECT_EQ(stack({isnan(special), isinf(special), isfinite(special), signbit(special)})
                .to_vector<bool>(),
            (std::vector<bool>{true, false, false, false, false, true, false, false, false, false,
                               true, true, false, true, true, false}));
}

TEST_P(Elementwise, IntegersFloorWrapAndCompareByValue) {
  const Tensor a = of<int>({-7, 7, -1, 5});
  const Tensor b = of<int>({2, -2, 2, 0});
  EXPECT_EQ(floor_divide(a, b).to_vector<int>(), (std::vector{-4, -4, -1, 0}));
  EXPECT_EQ((a % 768).to_vector<int>(), (std::vector{761, 7, 767, 5}));
  EXPECT_EQ(pow(of<int>({-3, -2, 2, -1, 2, 0}), of<int>({2, 3, 32, -3, -1, 0})).to_vector<int>(),
            (std::vector{9, -8, 0, -1, 0, 1}));
  EXPECT_EQ((((a << 2) >> 1 & ~b) ^ (b | 8)).to_vector<int>(), (std::vector{-6, -2, -10, 2}));
  EXPECT_EQ((sign(a) + maximum(a, b) * minimum(a, 0) + round(b)).to_vector<int>(),
            (std::vector{-13, -1, -1, 1}));
  const Tensor bytes = of<std::uint8_t>({0, 200});
  EXPECT_EQ((bytes + 100).to_vector<std::uint8_t>(), (std::vector<std::uint8_t>{100, 44}));
  EXPECT_EQ(clip(bytes, -1, 100).to_vector<std::uint8_t>(), (std::vector<std::uint8_t>{0, 100}));
  EXPECT_EQ(((bytes < 300) && (-1 <= bytes) && !(bytes == 456) && logical_xor(bytes, 0))
                .to_vector<bool>(),
            (std::vector{false, true}));
  LANEWISE_EXPECT_ERROR(ValueError, bytes + 300, "300", "uint8");
  LANEWISE_NEEDS(int64);
  const Tensor large = of<std::uint64_t>({(1ULL << 60) + 1, ~0ULL, 3});
  EXPECT_EQ((large > of<std::int64_t>({1LL << 60, -1, 3})).to_vector<bool>(),
            (std::vector{true, true, false}));
}

TEST_P(Elementwise, TypesPromoteAsInNumPy) {
  LANEWISE_NEEDS(float64);
  LANEWISE_NEEDS(int64);
  const auto with = [](DType type) { return ones(2, type); };
  EXPECT_EQ((with(int8) + with(uint8)).dtype(), int16);
  EXPECT_EQ((with(int32) * with(float32)).dtype(), float64);
  EXPECT_EQ((with(int16) * with(float16)).dtype(), float32);
  EXPECT_EQ((with(uint64) + with(int8)).dtype(), float64);
  EXPECT_EQ((with(float16) + with(bfloat16)).dtype(), float32);
  EXPECT_EQ((with(int8) / with(int8)).dtype(), float64);
  EXPECT_EQ((with(int8) * 0.5f).dtype(), float64);
  EXPECT_EQ((with(bool_) + 1).dtype(), int64);
  EXPECT_EQ(sqrt(with(uint8)).dtype(), float16);
  EXPECT_EQ((of<float>({1, 2}) * 5.0).to_vector<float>(), (std::vector<float>{5, 10}));
  EXPECT_EQ(where(of<int>({2, 0}), 1, 2.5f).to_vector<float>(), (std::vector{1.0f, 2.5f}));
  EXPECT_EQ(astype(of<float>({300, -1, nan}), uint8).to_vector<std::uint8_t>(),
            (std::vector<std::uint8_t>{255, 0, 0}));
  LANEWISE_EXPECT_ERROR(TypeError, with(float32) & with(int8), "bitwise_and", "float32");
  LANEWISE_EXPECT_ERROR(TypeError, -with(bool_), "negative", "bool");
}

TEST_P(Elementwise, EveryTypeWorksAtRanksZeroAndEight) {
  for (int k = 0; k < detail::scalar_count; ++k) {
    const auto type = static_cast<DType>(k);
    if (!has(type)) continue;
    const Tensor x = eval(ones({}, type));
    x *= x;
    EXPECT_EQ(x.item<int>(), 1) << to_string(type);
  }
  const Tensor cube = asarray(iota<int>(256), {2, 2, 2, 2, 2, 2, 2, 2});
  EXPECT_EQ((cube.T() + cube).to_vector<int>(), tabulate<int>(256, [](int k) {
              int reversed = 0;
              for (int bit = 0; bit < 8; ++bit) reversed |= (k >> bit & 1) << (7 - bit);
              return k + reversed;
            }));
}

TEST_P(Elementwise, TransposedOperandsAreRightAtAnySize) {
  for (const auto& [rows, columns] : {std::pair{64, 128}, {131, 67}, {16, 200}}) {
    const int n = rows * columns;
    const Tensor a = asarray(iota<int>(2 * n), {2, rows, columns});
    const Tensor b = matrix_transpose(asarray(iota<int>(2 * n), {2, columns, rows}));
    const auto turned = [&, r = rows, c = columns](int k) {
      return k / n * n + k % c * r + k % n / c;
    };
    a += b;
    EXPECT_EQ(a.to_vector<int>(), tabulate<int>(2 * n, [&](int k) { return k + turned(k); }));
    EXPECT_EQ((a - b * 2 + b(1) + abs(-b) - 1).to_vector<int>(),
              tabulate<int>(2 * n, [&](int k) { return k + turned(n + k % n) - 1; }));
  }
}

TEST_P(Elementwise, ShortRowsAreRightWithAnyBroadcastOrStride) {
  for (const Shape& shape :
       {Shape{1, 1001, 3}, {300, 2, 2}, {3, 400, 7}, {5, 1, 31}, {70, 16, 4}}) {
    const auto [planes, rows, columns] = std::tuple(shape[0], shape[1], shape[2]);
    const Tensor a = asarray(iota<int>(shape.size()), shape);
    const Tensor wide = asarray(iota<int>(2 * shape.size()), {planes, rows, 2 * columns});
    a += wide(ellipsis, Slice{{}, columns}) * a(0, 0) + flip(a, 1)(ellipsis, Slice{0, 1});
    EXPECT_EQ(a.to_vector<int>(), tabulate<int>(shape.size(),
                                                [&, r = rows, c = columns](int k) {
                                                  const std::int64_t row = k / c;
                                                  return k + (k + row * c) * (k % c) +
                                                         (row / r * r + r - 1 - row % r) * c;
                                                }))
        << to_string(shape);
  }
}

TEST_P(Elementwise, AnOverlappingSourceActsAsIfItWereCopiedFirst) {
  const Tensor a = asarray(iota<int>(10000), {100, 100});
  a += a.T();
  const std::vector<int> values = a.to_vector<int>();
  EXPECT_EQ(values, a.T().to_vector<int>());
  EXPECT_EQ(std::accumulate(values.begin(), values.end(), 0), 99990000);
  const Tensor x = of<int>({1, 2, 3, 4});
  x(Slice{1}) += x(Slice{{}, -1});
  x.assign(flip(x));
  x -= x(3);
  EXPECT_EQ(x.to_vector<int>(), (std::vector{6, 4, 2, 0}));
}

TEST_P(Elementwise, InPlaceBroadcastsTheSourceAndNeverGrowsTheTarget) {
  const Tensor a = ones({2, 3});
  a += of<float>({1, 2, 3});
  a(all, Slice{1}) *= reshape(of<int>({2, 4}), {2, 1}) > 3;
  a(1) /= 2;
  EXPECT_EQ(a.to_vector<float>(), (std::vector<float>{2, 0, 0, 1, 1.5, 2}));
  LANEWISE_EXPECT_ERROR(ValueError, a += ones({2}), "(2)", "(2, 3)");
  LANEWISE_EXPECT_ERROR(ValueError, a(0) += a, "(2, 3)", "(3)");
  LANEWISE_EXPECT_ERROR(ValueError, a * ones({3, 2}), "(2, 3)", "(3, 2)");
  LANEWISE_EXPECT_ERROR(TypeError, ones(2, int16) += ones(2), "float32", "int16");
  LANEWISE_EXPECT_ERROR(ValueError, broadcast_to(ones(1), 1000000) += 1, "read-only");
  const Device other = open_device(GetParam() == "reference" ? "lowered" : "reference");
  LANEWISE_EXPECT_ERROR(ValueError, a += a.to(other), other.name(), "to(device)");
  EXPECT_EQ(a.T().to(other).to(device()).to_vector<float>(),
            (std::vector<float>{2, 1, 0, 1.5, 0, 2}));
}

}  // namespace
}  // namespace lanewise::tests
