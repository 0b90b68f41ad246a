#include "lanewise/core/half.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/float_mode.hpp"

namespace lanewise::detail {
namespace {

int exponent_bias(int fraction_bits) { return (1 << (14 - fraction_bits)) - 1; }
int infinity_pattern(int fraction_bits) { return 0x7fff >> fraction_bits << fraction_bits; }

std::uint16_t nearest_half(double value, int fraction_bits) {
  const int bias = exponent_bias(fraction_bits);
  const int infinity = infinity_pattern(fraction_bits);
  const double magnitude = std::fabs(value);
  int pattern = infinity;
  if (std::isnan(value)) {
    pattern = infinity | 1 << (fraction_bits - 1);
  } else if (magnitude < std::ldexp(1.0, bias + 1)) {
    const int exponent = magnitude == 0 ? 1 - bias : std::max(std::ilogb(magnitude), 1 - bias);
    // The leading bit of the significand, and a carry out of it, both add to the exponent field.
    const double significand = std::nearbyint(std::ldexp(magnitude, fraction_bits - exponent));
    pattern = ((exponent + bias - 1) << fraction_bits) + static_cast<int>(significand);
  }
  return static_cast<std::uint16_t>(pattern | (std::signbit(value) ? 0x8000 : 0));
}

float exact_value(std::uint16_t bits, int fraction_bits) {
  const int pattern = bits & 0x7fff;
  const int infinity = infinity_pattern(fraction_bits);
  float magnitude = std::numeric_limits<float>::quiet_NaN();
  if (pattern == infinity) {
    magnitude = std::numeric_limits<float>::infinity();
  } else if (pattern < infinity) {
    const int field = std::max(pattern >> fraction_bits, 1);
    magnitude = std::ldexp(static_cast<float>(pattern - ((field - 1) << fraction_bits)),
                           field - exponent_bias(fraction_bits) - fraction_bits);
  }
  return (bits & 0x8000) != 0 ? -magnitude : magnitude;
}

}  // namespace

std::uint16_t round_to_half(double value, int fraction_bits) {
  return in_default_float_mode([&] { return nearest_half(value, fraction_bits); });
}

float widen_half(std::uint16_t bits, int fraction_bits) {
  return in_default_float_mode([&] { return exact_value(bits, fraction_bits); });
}

}  // namespace lanewise::detail
