// The 16-bit floating-point types, as the host stores them.
#pragma once

#include <cstdint>
#include <limits>

#include "lanewise/core/export.hpp"

LANEWISE_EXPORT_BEGIN
namespace lanewise {
namespace detail {

/// The bits of the nearest 16-bit float that has this many fraction bits, ties to even.
std::uint16_t round_to_half(double value, int fraction_bits);
float widen_half(std::uint16_t bits, int fraction_bits);

template <int FractionBits>
struct Half {
  std::uint16_t bits = 0;

  Half() = default;
  Half(double value) : bits(round_to_half(value, FractionBits)) {}
  operator float() const { return widen_half(bits, FractionBits); }

  /// The number with this bit pattern.
  static constexpr Half from_bits(std::uint16_t pattern) {
    Half half;
    half.bits = pattern;
    return half;
  }
};

}  // namespace detail

/// IEEE 754 half precision. Converts to and from `float`; `bits` and `from_bits` give the pattern.
using f16 = detail::Half<10>;
/// The bfloat16 format: the range of `float` with 8 bits of precision.
using bf16 = detail::Half<7>;

}  // namespace lanewise
LANEWISE_EXPORT_END

/// Without this, the standard library would give zero for every limit.
template <int Fraction>
struct std::numeric_limits<lanewise::detail::Half<Fraction>> : std::numeric_limits<float> {
 private:
  using Half = lanewise::detail::Half<Fraction>;
  static constexpr int bias = (1 << (14 - Fraction)) - 1;
  static constexpr int infinite = (2 * bias + 1) << Fraction;

 public:
  static constexpr bool is_iec559 = Fraction == 10;
  static constexpr int digits = Fraction + 1;
  static constexpr int digits10 = Fraction * 301 / 1000;
  static constexpr int max_digits10 = digits * 301 / 1000 + 2;
  static constexpr int min_exponent = 2 - bias;
  static constexpr int max_exponent = bias + 1;
  static constexpr int min_exponent10 = (1 - bias) * 301 / 1000;
  static constexpr int max_exponent10 = max_exponent * 301 / 1000;

  static constexpr Half min() { return Half::from_bits(1 << Fraction); }
  static constexpr Half max() { return Half::from_bits(infinite - 1); }
  static constexpr Half lowest() { return Half::from_bits(0x8000 + infinite - 1); }
  static constexpr Half epsilon() { return Half::from_bits((bias - Fraction) << Fraction); }
  static constexpr Half round_error() { return Half::from_bits((bias - 1) << Fraction); }
  static constexpr Half infinity() { return Half::from_bits(infinite); }
  static constexpr Half quiet_NaN() { return Half::from_bits(infinite + (1 << (Fraction - 1))); }
  static constexpr Half signaling_NaN() { return Half::from_bits(infinite + 1); }
  static constexpr Half denorm_min() { return Half::from_bits(1); }
};
