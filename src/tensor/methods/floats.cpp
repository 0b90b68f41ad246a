#include "tensor/methods/floats.hpp"

#include <cmath>
#include <numbers>

namespace lanewise::detail::tensor {
namespace {

using ir::Expr;

Expr select(Expr condition, Expr a, Expr b) { return a.builder->select(condition, a, b); }
Expr clamp(Expr x, int low, int high) { return max(min(x, x.like(high)), x.like(low)); }

Expr is_below_normal(const Floats& floats, Expr x) {
  return floats.magnitude(x) < floats.least_normal();
}

Expr with_sign_of(const Floats& floats, Expr magnitude, Expr x) {
  return (magnitude | (as_unsigned(x) ^ floats.magnitude(x))).bit_cast(floats.type);
}

/// A subnormal or zero, as a multiple of the least normal number. No arithmetic sees a subnormal.
Expr subnormal_fraction(const Floats& floats, Expr x) {
  const Expr one = x.like(1);
  const Expr fraction = (floats.magnitude(x) | as_unsigned(one)).bit_cast(floats.type) - one;
  return with_sign_of(floats, as_unsigned(fraction), x);
}

}  // namespace

Expr Floats::magnitude(Expr x) const { return as_unsigned(x) & (highest_bits(word()) >> 1); }

Expr Floats::is_moderate(Expr magnitude) const {
  const auto field = [&](int count) { return static_cast<Bits>(count) << fraction_bits(); };
  return magnitude - field(bias() - reach()) < field(2 * reach());
}

Expr Floats::is_special(Expr magnitude) const { return magnitude - 1 >= infinity() - 1; }

Expr Floats::power_of_two(Expr exponent) const {
  return ((exponent + bias()).cast(word()) << fraction_bits()).bit_cast(type);
}

Unpacked Floats::unpack(Expr x) const {
  const int lift = flushes ? bias() - 1 : fraction_bits();
  const Expr lifted = flushes ? subnormal_fraction(*this, x) : x * x.like(std::ldexp(1.0, lift));
  const Expr is_small = is_below_normal(*this, x);
  const Expr zero = x.builder->constant(int32, 0);
  return normalized({select(is_small, lifted, x), select(is_small, zero.like(-lift), zero)});
}

Unpacked Floats::normalized(Unpacked x) const {
  const Expr size = magnitude(x.significand);
  const Expr above = size - convert(std::numbers::sqrt2 / 2, type);
  const Expr places = above.cast(signed_of_size(size_of(type))) >> fraction_bits();
  const Expr shift = select(is_special(size), places.like(0), places);
  return {(as_unsigned(x.significand) - (as_unsigned(shift) << fraction_bits())).bit_cast(type),
          x.exponent + shift.cast(int32)};
}

std::vector<Expr> Floats::factors_for(Expr exponent) const {
  // Beyond this, every result is a zero or an infinity. Half of it leaves a normal number.
  const int slack = fraction_bits() + reach() + 2;
  const Expr held = clamp(exponent, -bias() - slack, bias() + slack);
  const Expr half = held >> 1;
  std::vector<Expr> factors{power_of_two(half), power_of_two(held - half)};
  if (flushes) factors.push_back(power_of_two(clamp(held + (bias() - 1), -slack, slack)));
  return factors;
}

Expr Floats::pack(Expr significand, std::span<const Expr> factors) const {
  const Expr result = significand * factors[0] * factors[1];
  if (!flushes) return result;
  // A sum with 1 rounds a multiple of the least normal number just as a subnormal is rounded.
  const Expr fraction = magnitude(significand).bit_cast(type) * factors[2];
  const Expr one = fraction.like(1);
  return select(as_unsigned(fraction) < as_unsigned(one),
                with_sign_of(*this, as_unsigned(fraction + one) - as_unsigned(one), significand),
                result);
}

Unit::Unit(const Floats& floats, Expr greatest_magnitude)
    : floats_(floats),
      exponent_(clamp((greatest_magnitude >> floats.fraction_bits()).cast(int32) - floats.bias(),
                      1 - floats.bias(), floats.bias() - 1)) {}

Expr Unit::measure(Expr x) const {
  const Expr inverse = floats_.power_of_two(-exponent_);
  if (!floats_.flushes) return x * inverse;
  const Expr least = exponent_.like(1 - floats_.bias());
  return select(
      is_below_normal(floats_, x),
      subnormal_fraction(floats_, x) * floats_.power_of_two(max(least - exponent_, least)),
      x * inverse);
}

Expr Unit::measure(const Unit& smaller) const {
  // Its square is still normal, which some processors need for their full speed.
  return floats_.power_of_two(
      max(smaller.exponent_ - exponent_, exponent_.like(8 - floats_.bias() / 2)));
}

}  // namespace lanewise::detail::tensor
