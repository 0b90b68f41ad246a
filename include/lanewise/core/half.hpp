// The 16-bit floating-point types, as the host stores them.
#pragma once

#include <cstdint>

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

  static Half from_bits(std::uint16_t pattern) {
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
