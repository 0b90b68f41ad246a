// Roots of unity on the host.
#pragma once

#include <cmath>
#include <complex>
#include <cstdint>
#include <numbers>
#include <utility>

namespace lanewise::detail::fourier {

/// Of `part / whole` of a quarter turn, which is at most a half. The C library's last bits depend
/// on its release and on the processor, so these are Taylor's series, of an angle in two words.
inline std::pair<double, double> cosine_and_sine(double part, double whole) {
  constexpr double quarter = std::numbers::pi / 2, quarter_rest = 0x1.1a62633145c07p-54;
  const double ratio = part / whole, x = ratio * quarter, square = x * x;
  const double rest = std::fma(ratio, quarter, -x) +
                      (ratio * quarter_rest + std::fma(-ratio, whole, part) / whole * quarter);
  double even = 1, odd = 1;
  for (int power = 18; power > 2; power -= 2) {
    even = 1 - even * square / (power * (power - 1));
    odd = 1 - odd * square / (power * (power + 1));
  }
  return {1 - (even * square / 2 + rest * x), x + (rest * (1 - square / 2) - odd * square * x / 6)};
}

/// `exp(-2 pi i k / n)`. Whole quarter turns are taken off in integers, so it is exact at those,
/// and as accurate for the last k as for the first.
inline std::complex<double> root_of_unity(std::int64_t k, std::int64_t n) {
  const std::int64_t quarters = (4 * k + n / 2) / n;
  const auto [c, s] =
      cosine_and_sine(static_cast<double>(4 * k - quarters * n), static_cast<double>(n));
  switch (quarters % 4) {
    case 0: return {c, -s};
    case 1: return {-s, -c};
    case 2: return {-c, s};
    default: return {s, c};
  }
}

}  // namespace lanewise::detail::fourier
