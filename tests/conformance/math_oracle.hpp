// What the math functions should give, from the C library's long double, and where to test them.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numbers>
#include <random>
#include <vector>

// clang-format off
#define LANEWISE_UNARY_MATH(X)                                                                     \
  X(exp) X(exp2) X(expm1) X(log) X(log2) X(log10) X(log1p) X(sin) X(cos) X(tan) X(asin) X(acos)    \
  X(atan) X(sinh) X(cosh) X(tanh) X(asinh) X(acosh) X(atanh) X(erf) X(round)
#define LANEWISE_BINARY_MATH(X) X(pow) X(atan2) X(hypot) X(copysign) X(fmod)
// clang-format on

namespace lanewise::tests {

/// The distance from `exact` in units of its last place. A wrong NaN or sign is infinitely far.
template <class T>
double ulp_error(T got, long double exact) {
  using Limits = std::numeric_limits<T>;
  constexpr double wrong = std::numeric_limits<double>::infinity();
  if (std::isnan(got) || std::isnan(exact)) return std::isnan(got) == std::isnan(exact) ? 0 : wrong;
  if (std::signbit(got) != std::signbit(exact)) return wrong;
  if (std::isinf(exact) || exact == 0) return got == exact ? 0 : wrong;
  const long double overflow = std::ldexp(1.0L, Limits::max_exponent);
  const long double size = std::min(std::fabs(exact), overflow);
  const int exponent = std::clamp(std::ilogb(size) + 1, Limits::min_exponent, Limits::max_exponent);
  const long double distance = std::fabs(std::min<long double>(std::fabs(got), overflow) - size);
  return static_cast<double>(std::ldexp(distance, Limits::digits - exponent));
}

/// Pairs of arguments. Functions of one argument take `x`.
template <class T>
struct MathArguments {
  /// Every pair of special values, and `count` random pairs.
  MathArguments(int count, std::uint64_t seed) : random_(seed) {
    using Limits = std::numeric_limits<T>;
    std::vector<T> special;
    for (const T size :
         {T{0}, Limits::denorm_min(), Limits::min(), T{0.5}, 1 - Limits::epsilon() / 2, T{1}, T{2},
          T{2.5}, T{3}, T{100}, 1 / Limits::epsilon() + 1, Limits::max(), Limits::infinity(),
          Limits::quiet_NaN()}) {
      special.insert(special.end(), {size, -size});
    }
    for (const T a : special) {
      for (const T b : special) add(a, b);
    }
    // The numbers of each type that are nearest to a multiple of pi / 2.
    add(sizeof(T) == 4 ? std::ldexp(T{16367173}, 72)
                       : std::ldexp(static_cast<T>(6381956970095103), 797),
        1);
    for (int k = 0; k < count; ++k) {
      const T a = draw();
      // Every other pair has a power that is in range.
      const long double target = between(-1.2, 1.05) * Limits::max_exponent;
      add(a, k % 2 == 0 ? draw() : static_cast<T>(target / std::log2(std::fabs(a))));
    }
  }

  std::vector<T> x;
  std::vector<T> y;

 private:
  void add(T a, T b) {
    x.push_back(a);
    y.push_back(b);
  }
  long double between(long double low, long double high) {
    return low + (high - low) * std::ldexp(static_cast<long double>(random_()), -64);
  }
  T draw() {
    using Word = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
    constexpr int digits = std::numeric_limits<T>::digits;
    const T sign = random_() % 2 == 0 ? 1 : -1;
    switch (random_() % 8) {
      case 0: return std::bit_cast<T>(static_cast<Word>(random_()));
      case 1:
        return sign * std::bit_cast<T>(static_cast<Word>(random_()) >> (8 * sizeof(T) - digits));
      case 2: return sign * static_cast<T>(between(0, 1.5));
      case 3: return sign * static_cast<T>(between(0, 8));
      case 4: return sign * static_cast<T>(between(0, 1.2 * std::numeric_limits<T>::max_exponent));
      case 5: return sign * static_cast<T>(std::exp2(between(-digits, digits)));
      case 6: return sign * static_cast<T>(1 + between(-1, 1) * std::exp2(between(-digits, 0)));
      default:
        return sign * static_cast<T>(std::floor(std::exp2(between(0, digits))) *
                                     std::numbers::pi_v<long double> / 2);
    }
  }

  std::mt19937_64 random_;
};

}  // namespace lanewise::tests
