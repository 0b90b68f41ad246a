// Identities of real numbers that fail for a zero, an infinity or NaN, and that a driver must
// therefore not use. The host's own arithmetic gives the expected values.
#include <cmath>
#include <limits>

#include "support/devices.hpp"

namespace lanewise::tests {
namespace {

LANEWISE_DEVICE_SUITE(SpecialValues);

/// What differs between a formula on the host and in a kernel.
template <class T>
struct OnHost {
  using Real = T;
  static T pick(bool which, T a, T b) { return which ? a : b; }
  static T number(auto value) { return static_cast<T>(value); }
  static int whole(T value) { return std::abs(value) < 1e9 ? static_cast<int>(value) : 0; }
  static T narrowed(T value) { return static_cast<float>(value); }
  static T fused(T a, T b, T c) { return std::fma(a, b, c); }
  static T sum_from_zero(T term) { return T{0} + term; }
  static T last_of_a_loop(T value) { return value; }
  static T first_turn_times(T factor) { return factor * T{0}; }
};

template <class T>
struct InKernel {
  using Real = Var<T>;
  static Real pick(Bool which, Real a, Real b) { return lw::select(which, a, b); }
  static Real number(auto value) { return lw::cast<T>(value); }
  static I32 whole(Real value) { return lw::cast<int>(pick(lw::abs(value) < T(1e9), value, T{0})); }
  static Real narrowed(Real value) { return lw::cast<T>(lw::cast<float>(value)); }
  static Real fused(Real a, Real b, Real c) { return lw::fma(a, b, c); }
  static Real sum_from_zero(Real term) {
    Real total = T{0};
    for ([[maybe_unused]] const auto turn : lw::range(1)) total += term;
    return total;
  }
  static Real last_of_a_loop(T value) {
    Real kept = T{1};
    for ([[maybe_unused]] const auto turn : lw::range(1)) kept = value;
    return kept;
  }
  static Real first_turn_times(Real factor) {
    Real product = T{1};
    for (const auto turn : lw::range(1)) product = factor * number(turn);
    return product;
  }
};

/// Calls `note(text, value)` for each formula. None adds to a product, which a kernel would fuse.
template <class T, class On>
void formulas(const typename On::Real& x, const typename On::Real& y, const auto& note) {
  using std::abs;
  using std::floor;
  using std::sqrt;
  constexpr T zero = 0, one = 1, infinity = std::numeric_limits<T>::infinity();
  constexpr T nan = std::numeric_limits<T>::quiet_NaN();
#define FORMULA(...) note(#__VA_ARGS__, On::number(__VA_ARGS__))
  // clang-format off
  FORMULA(x * zero); FORMULA(x * -zero); FORMULA(x + zero); FORMULA(x - -zero); FORMULA(zero - x);
  FORMULA(-zero - x); FORMULA(x - x); FORMULA(x + -x); FORMULA(-x + x); FORMULA(-x);
  FORMULA(-(x - y)); FORMULA(-(x + y)); FORMULA((x + y) - y); FORMULA(x - floor(x));
  FORMULA(zero / x); FORMULA(x / zero); FORMULA(x / infinity); FORMULA(infinity / x);
  FORMULA(x / x > T(0.5)); FORMULA(x * (one / x) > T(0.5)); FORMULA(sqrt(x) * sqrt(x) >= zero);
  FORMULA(x * infinity); FORMULA(x + infinity); FORMULA(infinity - x); FORMULA(x + nan);
  FORMULA(abs(x - y) - abs(y - x)); FORMULA(abs(x + one) - one);
  FORMULA((x + y) - On::pick(x == x, y + x, y)); FORMULA(x * y < x); FORMULA(abs(x * y) <= abs(x));
  FORMULA(abs(x) * zero); FORMULA(abs(sqrt(x * zero)));
  FORMULA(x != x); FORMULA(x == x); FORMULA(x <= x); FORMULA(!(x < y)); FORMULA(!(x >= y));
  FORMULA(x < infinity); FORMULA(x <= infinity); FORMULA(x == -infinity); FORMULA(x != nan);
  FORMULA(x + one > x); FORMULA(x - y == zero); FORMULA(x + y < y); FORMULA(x * x >= zero);
  FORMULA(On::pick(x < y, x, y)); FORMULA(On::pick(x >= y, x, y));
  FORMULA(On::pick(x < zero, -x, x)); FORMULA(On::pick(x > zero, x, zero));
  FORMULA(On::pick(x == zero, zero, x)); FORMULA(On::pick(x == y, x, y));
  FORMULA(On::pick(x < y, zero, -zero)); FORMULA(x * On::pick(y > zero, one, zero));
  FORMULA(x * On::number(y > zero)); FORMULA(On::number(On::whole(x))); FORMULA(On::narrowed(x));
  FORMULA(On::fused(x, zero, y)); FORMULA(On::fused(x, y, zero)); FORMULA(On::fused(x, -one, x));
  FORMULA(On::fused(x, T(3), -x)); FORMULA(On::fused(x, On::number(y > zero), one));
  FORMULA(On::sum_from_zero(x)); FORMULA(On::first_turn_times(x));
  FORMULA(infinity - On::last_of_a_loop(infinity));
  // clang-format on
#undef FORMULA
}

template <class T>
void expect_the_hosts_results() {
  constexpr T infinity = std::numeric_limits<T>::infinity();
  const T values[] = {0, -T{0}, 1, -1, T(-0.1), T(1e20), infinity, -infinity, T(NAN)};
  std::vector<T> xs, ys, expected;
  std::vector<const char*> texts;
  for (const T x : values) {
    for (const T y : values) {
      xs.push_back(x);
      ys.push_back(y);
      texts.clear();
      formulas<T, OnHost<T>>(x, y, [&](const char* text, T value) {
        texts.push_back(text);
        expected.push_back(value);
      });
    }
  }
  const Kernel all = [](In<T> x, In<T> y, Out<T, 2> results) {
    int column = 0;
    formulas<T, InKernel<T>>(x[lw::index()], y[lw::index()], [&](const char*, Var<T> value) {
      results(lw::index(), column++) = value;
    });
  };
  const std::vector<T> got =
      all.template run<T>({.lanes = xs.size(), .out = {{xs.size(), texts.size()}}}, xs, ys);
  for (std::size_t column = 0; column < texts.size(); ++column) {
    for (std::size_t row = 0; row < xs.size(); ++row) {
      const T a = got[row * texts.size() + column], b = expected[row * texts.size() + column];
      if (std::isnan(b) ? std::isnan(a) : a == b && std::signbit(a) == std::signbit(b)) continue;
      ADD_FAILURE() << texts[column] << " is " << a << " and not " << b << ", for x = " << xs[row]
                    << " and y = " << ys[row];
      break;
    }
  }
}

TEST_P(SpecialValues, SurviveTheDriversAlgebraInFloat32) { expect_the_hosts_results<float>(); }

TEST_P(SpecialValues, SurviveTheDriversAlgebraInFloat64) {
  LANEWISE_NEEDS(float64);
  expect_the_hosts_results<double>();
}

}  // namespace
}  // namespace lanewise::tests
