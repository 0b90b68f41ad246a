// Roots of unity on the host.
#pragma once

#include <complex>
#include <cstdint>
#include <numbers>

namespace lanewise::detail::fourier {

/// `exp(-2 pi i k / n)`. Whole quarter turns are taken off in integers, so it is exact at those,
/// and as accurate for the last k as for the first.
inline std::complex<double> root_of_unity(std::int64_t k, std::int64_t n) {
  const std::int64_t quarters = (4 * k + n / 2) / n;
  const auto rest = static_cast<long double>(4 * k - quarters * n) / static_cast<long double>(n);
  const auto angle = static_cast<double>(rest * std::numbers::pi_v<long double> / 2);
  const double c = std::cos(angle), s = std::sin(angle);
  switch (quarters % 4) {
    case 0: return {c, -s};
    case 1: return {-s, -c};
    case 2: return {-c, s};
    default: return {s, c};
  }
}

}  // namespace lanewise::detail::fourier
