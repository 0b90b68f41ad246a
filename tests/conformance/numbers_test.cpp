// The rules for numbers. Operands come from arrays, so that nothing is folded.
#include <bit>
#include <cmath>
#include <limits>
#include <random>

#include "support/devices.hpp"
#include "support/expect.hpp"

namespace lanewise::tests {
namespace {

LANEWISE_DEVICE_SUITE(Numbers);

constexpr float infinity = std::numeric_limits<float>::infinity();
constexpr float nan = std::numeric_limits<float>::quiet_NaN();

template <class R, class T, class Function>
std::vector<R> map(const Function& function, const std::vector<T>& a, const std::vector<T>& b) {
  const Kernel kernel = [&](In<T> x, In<T> y, Out<R> out) {
    out[lw::index()] = function(x[lw::index()], y[lw::index()]);
  };
  return kernel.run<R>(a.size(), a, b);
}

template <class R, class T>
std::vector<R> casts(const std::vector<T>& values) {
  return map<R>([](const auto& x, const auto&) { return cast<R>(x); }, values, values);
}

/// Every pair of edge values, against exact arithmetic in a wider type.
template <class T>
void expect_integer_rules() {
  __extension__ using Wide = __int128;
  using Unsigned = std::make_unsigned_t<T>;
  using Limits = std::numeric_limits<T>;
  constexpr int width = 8 * sizeof(T);
  constexpr int rules = 21;
  const std::vector<T> edges{0,
                             1,
                             2,
                             7,
                             T(width - 1),
                             T(width),
                             T(-1),
                             T(-2),
                             T(-7),
                             Limits::min(),
                             Limits::max(),
                             T(0x5a5a5a5a5a5a5a5a)};
  const Kernel kernel = [](In<T> values, Out<T, 3> out) {
    auto [i, j] = lw::index<2>();
    const Var<T> a = values[i];
    const Var<T> b = values[j];
    int k = 0;
    for (const Var<T>& result : std::initializer_list<Var<T>>{a + b,           a - b,
                                                              a * b,           a / b,
                                                              a % b,           floor_div(a, b),
                                                              floor_mod(a, b), a << b,
                                                              a >> b,          min(a, b),
                                                              max(a, b),       -a,
                                                              abs(a),          (a & b) ^ (~a | b),
                                                              popcount(a),     countl_zero(a),
                                                              countr_zero(a),  reverse_bits(a),
                                                              mul_high(a, b),  cast<T>(a < b),
                                                              cast<T>(a >= b)}) {
      out(i, j, k++) = result;
    }
  };
  const std::vector<T> got = kernel.run<T>(
      {.lanes = {edges.size(), edges.size()}, .out = {{edges.size(), edges.size(), rules}}}, edges);
  std::size_t position = 0;
  for (const Wide a : edges) {
    for (const Wide b : edges) {
      const Wide quotient = b == 0 ? 0 : a / b;
      const Wide rest = b == 0 ? 0 : a % b;
      const bool adjusts = rest != 0 && (rest < 0) != (b < 0);
      const bool far = b < 0 || b >= width;
      const auto product = static_cast<__uint128_t>(a) * static_cast<__uint128_t>(b);
      const auto bits = static_cast<Unsigned>(a);
      Wide reversed = 0;
      for (int k = 0; k < width; ++k) reversed |= Wide{bits >> k & 1} << (width - 1 - k);
      const Wide expected[rules] = {a + b,
                                    a - b,
                                    static_cast<Wide>(product),
                                    quotient,
                                    rest,
                                    quotient - adjusts,
                                    adjusts ? rest + b : rest,
                                    far ? 0 : a << b,
                                    far ? -(a < 0) : a >> b,
                                    std::min(a, b),
                                    std::max(a, b),
                                    -a,
                                    a < 0 ? -a : a,
                                    (a & b) ^ (~a | b),
                                    std::popcount(bits),
                                    std::countl_zero(bits),
                                    std::countr_zero(bits),
                                    reversed,
                                    static_cast<Wide>(product >> width),
                                    a < b,
                                    a >= b};
      for (int rule = 0; rule < rules; ++rule) {
        ASSERT_EQ(got[position++], static_cast<T>(expected[rule]))
            << to_string(dtype_of<T>) << " rule " << rule << " on " << +T(a) << ", " << +T(b);
      }
    }
  }
}

TEST_P(Numbers, IntegersOfUpTo32BitsFollowTheRules) {
  expect_integer_rules<std::int8_t>();
  expect_integer_rules<std::uint8_t>();
  expect_integer_rules<std::int16_t>();
  expect_integer_rules<std::uint16_t>();
  expect_integer_rules<std::int32_t>();
  expect_integer_rules<std::uint32_t>();
}

TEST_P(Numbers, IntegersOf64BitsFollowTheRules) {
  LANEWISE_NEEDS(int64);
  expect_integer_rules<std::int64_t>();
  expect_integer_rules<std::uint64_t>();
}

TEST_P(Numbers, DivisionTruncatesUnlessAskedToFloor) {
  EXPECT_EQ(
      (map<int, int>([](auto a, auto b) { return floor_div(a, b); }, {-7, 7, -1}, {2, -2, 2})),
      (std::vector{-4, -4, -1}));
  EXPECT_EQ((map<int, int>([](auto a, auto) { return a % 768; }, {-1}, {0})), std::vector{-1});
  EXPECT_EQ((map<int, int>([](auto a, auto) { return floor_mod(a, 768) + a / 0 + (a << 40); }, {-1},
                           {0})),
            std::vector{767});
}

TEST_P(Numbers, FloatsSaturateWhenCastToIntegers) {
  constexpr int most = std::numeric_limits<int>::max();
  EXPECT_EQ((casts<std::uint8_t, float>({300, -1, 254.9f, nan})),
            (std::vector<std::uint8_t>{255, 0, 254, 0}));
  EXPECT_EQ((casts<std::int16_t, float>({-4e4f, 4e4f, -1.9f})),
            (std::vector<std::int16_t>{-32768, 32767, -1}));
  EXPECT_EQ((casts<unsigned, float>({-1, 4e9f, infinity})),
            (std::vector{0U, 4000000000U, 4294967295U}));
  EXPECT_EQ((casts<int, float>({1e20f, nan, -infinity, 2147483648.0f, -2.5f})),
            (std::vector{most, 0, -most - 1, most, -2}));
  EXPECT_EQ((casts<bool, float>({0.0f, -0.0f, 0.5f, nan})),
            (std::vector{false, false, true, true}));
  LANEWISE_NEEDS(float64);
  LANEWISE_NEEDS(int64);
  using Limits = std::numeric_limits<std::int64_t>;
  EXPECT_EQ((casts<std::int64_t, double>({1e19, -1e19, nan, -9e15})),
            (std::vector<std::int64_t>{Limits::max(), Limits::min(), 0, -9000000000000000}));
  EXPECT_EQ((casts<std::uint64_t, double>({1e19, 1e20, -5})),
            (std::vector<std::uint64_t>{10000000000000000000U, ~std::uint64_t{0}, 0}));
}

TEST_P(Numbers, MinAndMaxPropagateNan) {
  const std::vector<float> a{1, nan, 3, -infinity};
  const std::vector<float> b{2, 2, nan, 5};
  const auto low = map<float>([](auto x, auto y) { return min(x, y); }, a, b);
  const auto high = map<float>([](auto x, auto y) { return max(x, y); }, a, b);
  EXPECT_TRUE(low[0] == 1 && std::isnan(low[1]) && std::isnan(low[2]) && low[3] == -infinity);
  EXPECT_TRUE(high[0] == 2 && std::isnan(high[1]) && std::isnan(high[2]) && high[3] == 5);
}

TEST_P(Numbers, NanAndInfinityAreConstantsAndCanBeTestedFor) {
  const auto got =
      map<float, float>([](auto x, auto) { return select(x > 1, infinity, select(x > 0, nan, x)); },
                        {2, 1, 0}, {0, 0, 0});
  EXPECT_TRUE(got[0] == infinity && std::isnan(got[1]) && got[2] == 0);
  const std::vector<float> special{nan, -infinity, -0.0f, 3e38f};
  const auto kinds = [](auto x, auto) {
    return cast<int>(isnan(x)) + 2 * isinf(x) + 4 * isfinite(x) + 8 * signbit(x);
  };
  EXPECT_EQ(map<int>(kinds, special, special), (std::vector{1, 10, 12, 4}));
}

TEST_P(Numbers, FloatArithmeticRoundsAsOnTheHost) {
  if (!has_exact_floats()) GTEST_SKIP() << "WGSL allows looser floats";
  const auto a =
      tabulate<float>(500, [](int k) { return std::ldexp(std::sin(k + 1.0), k % 250 - 140); });
  const auto b = tabulate<float>(500, [](int k) { return 3 * std::cos(k * 0.7); });
  const auto expect = [&](const auto& in_kernel, const auto& on_host) {
    EXPECT_EQ(map<float>(in_kernel, a, b),
              tabulate<float>(500, [&](int k) { return on_host(a[k], b[k]); }));
  };
  expect([](auto x, auto y) { return x / y - sqrt(abs(x)); },
         [](float x, float y) { return x / y - std::sqrt(std::abs(x)); });
  expect(
      [](auto x, auto y) { return floor(y) + ceil(x) + trunc(y) + rint(y); },
      [](float x, float y) { return std::floor(y) + std::ceil(x) + std::trunc(y) + std::rint(y); });
  // Products are fused, the left one first, unless they are used again or subtracted from another.
  expect([](auto x, auto y) { return x * y + y * y; },
         [](float x, float y) { return std::fma(x, y, y * y); });
  expect([](auto x, auto y) { return x * y - y * y; },
         [](float x, float y) { return x * y - y * y; });
  expect([](auto x, auto y) { return x - y * y; },
         [](float x, float y) { return std::fma(-y, y, x); });
  expect(
      [](auto x, auto y) {
        const F32 product = y * y;
        return (product + x) / product;
      },
      [](float x, float y) { return (y * y + x) / (y * y); });
}

/// The value of a 16-bit float, from the format's definition.
double decode(unsigned bits, int fraction_bits) {
  const int bias = (1 << (14 - fraction_bits)) - 1;
  const int exponent = static_cast<int>(bits & 0x7fff) >> fraction_bits;
  const double fraction = std::ldexp(bits & ((1U << fraction_bits) - 1), -fraction_bits);
  return (bits >> 15 != 0 ? -1 : 1) *
         std::ldexp(exponent == 0 ? fraction : 1 + fraction, std::max(exponent, 1) - bias);
}

template <class Half, class Wide>
void expect_half_conversions(int fraction_bits) {
  const unsigned infinite = 0x7fff >> fraction_bits << fraction_bits;
  std::vector<Half> halves;
  std::vector<Wide> exact;
  std::vector<Wide> near_ties;
  std::vector<std::uint16_t> rounded;
  for (unsigned bits = 0; bits < infinite; bits += bits < 40 || bits + 40 > infinite ? 1 : 13) {
    const unsigned sign = bits % 3 == 0 ? 0x8000 : 0;
    halves.push_back(Half::from_bits(bits | sign));
    exact.push_back(static_cast<Wide>(decode(bits | sign, fraction_bits)));
    const auto tie = static_cast<Wide>(
        (decode(bits | sign, fraction_bits) + decode((bits + 1) | sign, fraction_bits)) / 2);
    near_ties.insert(near_ties.end(),
                     {std::nextafter(tie, Wide{0}), tie, std::nextafter(tie, 2 * tie)});
    for (const unsigned up : {0U, bits % 2, 1U}) rounded.push_back((bits + up) | sign);
  }
  EXPECT_EQ(casts<Wide>(halves), exact);
  EXPECT_EQ(map<std::uint16_t>([](auto x, auto) { return bit_cast<std::uint16_t>(cast<Half>(x)); },
                               near_ties, near_ties),
            rounded);
  const auto special = casts<Wide>(casts<Half, Wide>({infinity, nan}));
  EXPECT_TRUE(special[0] == infinity && std::isnan(special[1]));
}

TEST_P(Numbers, HalfFloatsConvertToNearestEvenAndKeepSubnormals) {
  expect_half_conversions<f16, float>(10);
  expect_half_conversions<bf16, float>(7);
  LANEWISE_NEEDS(float64);
  expect_half_conversions<f16, double>(10);
  if (has_exact_floats()) expect_half_conversions<bf16, double>(7);
}

TEST_P(Numbers, HalfFloatsRoundAfterEveryOperation) {
  EXPECT_EQ((map<float, f16>([](auto x, auto y) { return x + y + y; }, {2048}, {1})),
            std::vector{2048.0f});
  EXPECT_EQ((map<float, bf16>([](auto x, auto y) { return x * x - y; }, {17}, {288})),
            std::vector{0.0f});
}

TEST_P(Numbers, HalfFloatArithmeticIsTheExactResultRoundedOnce) {
  const std::vector<std::uint16_t> edges{0,      0x8000, 1,      0x8001, 0x03ff, 0x0400, 0x3800,
                                         0x3c00, 0xbc00, 0x3c01, 0x7bff, 0xfbff, 0x7c00, 0x7e00};
  std::mt19937 engine(1);
  std::vector<f16> a, b;
  for (std::size_t k = 0, n = edges.size(); k < 2001; ++k) {
    a.push_back(f16::from_bits(k < n * n ? edges[k / n] : engine()));
    b.push_back(f16::from_bits(k < n * n ? edges[k % n] : engine()));
  }
  // A double holds every sum and product of two of them exactly.
  const auto expect_rounded = [&](const auto& function, const auto& exact) {
    const std::vector<f16> got = map<f16>(function, a, b);
    for (std::size_t k = 0; k < a.size(); ++k) {
      const f16 expected(exact(double{float(a[k])}, double{float(b[k])}));
      ASSERT_TRUE(std::isnan(float(expected)) ? std::isnan(float(got[k]))
                                              : got[k].bits == expected.bits)
          << float(a[k]) << " and " << float(b[k]) << " gave " << float(got[k]);
    }
  };
  expect_rounded(std::plus(), std::plus());
  expect_rounded(std::minus(), std::minus());
  expect_rounded(std::multiplies(), std::multiplies());
  expect_rounded([](auto x, auto y) { return x * y + x; },
                 [](double x, double y) { return float(f16(x * y)) + x; });
}

TEST_P(Numbers, LiteralsTakeTheOtherTypeAndMixedTypesPromote) {
  static_assert(std::is_same_v<decltype(U32() + 1), U32> &&
                std::is_same_v<decltype(F32() * 0.1), F32>);
  static_assert(std::is_same_v<decltype(I32() * 0.5f), F32> &&
                std::is_same_v<decltype(F16() * 2), F16>);
  static_assert(std::is_same_v<decltype(I8() + U8()), I32> &&
                std::is_same_v<decltype(I32() + U32()), I64>);
  static_assert(std::is_same_v<decltype(I32() * F32()), F64> &&
                std::is_same_v<decltype(F16() + BF16()), F32>);
  static_assert(std::is_same_v<decltype(U32() << I32()), U32> &&
                std::is_same_v<decltype(1 << U64()), U64>);
  EXPECT_EQ((map<float, int>([](auto a, auto) { return a * 0.5f; }, {3}, {0})), std::vector{1.5f});
  EXPECT_EQ((map<int, std::uint8_t>(
                [](auto a, auto b) { return a + 200 + (cast<std::int8_t>(b) + a); }, {100}, {255})),
            std::vector{399});
  EXPECT_EQ(
      (map<bool, std::uint8_t>(
          [](auto a, auto) { return a < 256 && a > -1 && a != 511 && !(300 <= a); }, {255}, {0})),
      std::vector{true});
  EXPECT_EQ(
      (map<int, int>([](auto a, auto b) { return cast<std::uint8_t>(a) << b; }, {1, 1}, {257, 2})),
      (std::vector{0, 4}));
}

TEST_P(Numbers, EveryScalarTypeIsAnArgument) {
  const Kernel kernel = [](Bool a, I8 b, U16 c, F16 d, BF16 e, U32 f, F32 g, Out<float> out) {
    int k = 0;
    for (const F32& value : {F32(a), F32(b), F32(c), F32(d), F32(e), F32(f), g}) out[k++] = value;
  };
  EXPECT_EQ(kernel.run<float>({.lanes = 1, .out = {{7}}}, true, -128, 65535, 0.5, f16(-2),
                              4000000000U, 5.0),
            (std::vector<float>{1, -128, 65535, 0.5, -2, 4e9, 5}));
}

TEST_P(Numbers, FastFunctionsAreCloseToTheRealOnes) {
  const auto x = tabulate<float>(50, [](int k) { return 0.1 + k * 0.05; });
  const auto got = map<float>(
      [](auto a, auto) {
        return fast::exp(a) + fast::log(a) + fast::sin(a) * fast::cos(a) +
               fast::divide(fast::rsqrt(a), fast::sqrt(a)) + fast::pow(a, 1.5f);
      },
      x, x);
  for (int k = 0; k < 50; ++k) {
    const double a = x[k];
    EXPECT_NEAR(got[k],
                std::exp(a) + std::log(a) + std::sin(a) * std::cos(a) + 1 / a + std::pow(a, 1.5),
                1e-3);
  }
}

template <class T>
void expect_negations_to_wrap() {
  const Kernel kernel = [](In<T> x, Out<int, 2> out) {
    auto i = lw::index();
    const Var<T> results[] = {-x[i], abs(x[i]), x[i] * -1, ~x[i] + 1, cast<T>(-cast<int>(x[i]))};
    for (int k = 0; k < 5; ++k) out(i, k) = cast<int>(results[k]);
  };
  constexpr T least = std::numeric_limits<T>::min();
  EXPECT_EQ(kernel.run<int>({.lanes = 2, .out = {{2, 5}}}, std::vector<T>{least, -3}),
            tabulate<int>(10, [](int k) { return k < 5 ? least : 3; }));
}

TEST_P(Numbers, TheLeastNarrowIntegerIsItsOwnNegationWhenWidened) {
  expect_negations_to_wrap<std::int8_t>();
  expect_negations_to_wrap<std::int16_t>();
}

template <class T>
void expect_the_least_to_stay_negative() {
  constexpr T least = std::numeric_limits<T>::min();
  const Kernel kernel = [](In<T> x, In<T> y, Out<T, 2> out) {
    auto i = lw::index();
    const Var<T> mask = x[i] >> (8 * int{sizeof(T)} - 1);
    const Var<T> sizes[] = {abs(x[i]), select(x[i] < 0, -x[i], x[i]), (x[i] ^ mask) - mask};
    for (int k = 0; k < 3; ++k) {
      out(i, 2 * k) = sizes[k] % y[i];
      out(i, 2 * k + 1) = select(sizes[k] < 0, y[i], 1);
    }
  };
  const std::vector<T> expected[] = {{least % 17, 17}, {20 % 17, 1}};
  EXPECT_EQ(kernel.run<T>({.lanes = 2, .out = {{2, 6}}}, std::vector<T>{least, -20},
                          std::vector<T>{17, 17}),
            tabulate<T>(12, [&](int k) { return expected[k / 6][k % 2]; }));
}

TEST_P(Numbers, TheAbsoluteValueOfTheLeastIntegerIsNegative) {
  expect_the_least_to_stay_negative<int>();
  if (has(int64)) expect_the_least_to_stay_negative<std::int64_t>();
}

template <class T>
void expect_choices_to_keep_zeros() {
  const Kernel kernel = [](In<T> x, Out<T> out) {
    out[0] = select(x[0] < 0, x[0], 0);
    out[1] = select(x[0] > 0, 0, x[0]);
    out[2] = min(-cast<T>(cast<int>(x[0])), 0);
    Var<T> least = 0;
    for (auto k : range(2)) if_(x[k] < least, [&] { least = x[k]; });
    out[3] = least;
  };
  const auto got = kernel.run<T>({.lanes = 1, .out = {{4}}}, std::vector<T>{-T{0}, 1});
  for (int k = 0; k < 4; ++k) EXPECT_EQ(std::signbit(got[k]), k == 1) << k;
}

TEST_P(Numbers, AChoiceBetweenZerosKeepsItsSign) {
  expect_choices_to_keep_zeros<float>();
  LANEWISE_NEEDS(float64);
  expect_choices_to_keep_zeros<double>();
}

template <class T>
void expect_quotients_of_every_length() {
  std::mt19937_64 random(1);
  std::vector<T> a, b;
  for (int k = 0; k < 4 * 64 * 64; ++k) {
    // Random bits, all ones, a power of two, or just above one.
    const auto number = [&](int shift) {
      const std::uint64_t forms[] = {random(), ~0ULL, 1ULL << 63, (1ULL << 63) + (random() >> 17)};
      const std::uint64_t size = forms[random() % 4] >> shift;
      return static_cast<T>(std::is_signed_v<T> && random() % 2 == 0 ? 0 - size : size);
    };
    a.push_back(number(k % 64));
    b.push_back(number(k / 64 % 64));
    if (b.back() == 0 || (std::is_signed_v<T> && b.back() + 1ULL == 0)) b.back() = 7;
  }
  const auto both = [](const auto& x, const auto& y) { return (x / y) ^ (x % y); };
  EXPECT_TRUE(map<T>(both, a, b) == tabulate<T>(a.size(), [&](int k) { return both(a[k], b[k]); }));

  const std::vector<T> divisors = {6, 1, 0x7fffffff, 0x100000001, static_cast<T>(-2)};
  for (const T shared : {T{1492598136460978714}, T{3}}) {
    const auto twice = [&](const auto& x, const auto& y) { return shared % x + shared / y; };
    EXPECT_EQ(map<T>(twice, divisors, divisors),
              tabulate<T>(5, [&](int k) { return twice(divisors[k], divisors[k]); }));
  }
}

TEST_P(Numbers, DivisionOf64BitsIsExactAtEveryLength) {
  if (!has(int64)) GTEST_SKIP() << "this device has no int64";
  expect_quotients_of_every_length<std::uint64_t>();
  expect_quotients_of_every_length<std::int64_t>();
}

template <class T>
void expect_widened_values_to_compare() {
  const std::vector<T> values = {
      3, 5, 7, 0, -1, -6, std::numeric_limits<T>::min(), std::numeric_limits<T>::max()};
  for (const std::int64_t bound : {5, -5}) {
    const auto order = [&](const auto& x, const auto&) {
      const auto wide = cast<std::int64_t>(x);
      return cast<int>(wide < bound) + 2 * cast<int>(wide <= bound) + 4 * cast<int>(bound < wide);
    };
    EXPECT_EQ(map<int>(order, values, values), tabulate<int>(8, [&](int k) {
                return values[k] < bound ? 3 : values[k] == bound ? 2 : 4;
              }));
  }
}

TEST_P(Numbers, IntegersWidenedTo64BitsCompareWithConstants) {
  if (!has(int64)) GTEST_SKIP() << "this device has no int64";
  expect_widened_values_to_compare<std::int16_t>();
  expect_widened_values_to_compare<int>();
}

}  // namespace
}  // namespace lanewise::tests
