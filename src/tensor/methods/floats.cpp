#include "tensor/methods/floats.hpp"

#include <cmath>
#include <numbers>

namespace lanewise::detail::tensor {
namespace {

Value held_between(const Value& x, int low, int high) {
  return max(min(x, x.like(high)), x.like(low));
}

Value is_below_normal(const Floats& floats, const Value& x) {
  return floats.magnitude(x) < floats.least_normal();
}

Value with_sign_of(const Floats& floats, const Value& magnitude, const Value& x) {
  return bit_cast(magnitude | (as_unsigned(x) ^ floats.magnitude(x)), floats.type);
}

/// A subnormal or zero, as a multiple of the least normal number. No arithmetic sees a subnormal.
Value subnormal_fraction(const Floats& floats, const Value& x) {
  const Value one = x.like(1);
  const Value fraction = bit_cast(floats.magnitude(x) | as_unsigned(one), floats.type) - one;
  return with_sign_of(floats, as_unsigned(fraction), x);
}

}  // namespace

Value Floats::magnitude(const Value& x) const {
  return as_unsigned(x) & cast(highest_bits(word()) >> 1, word());
}

Value Floats::is_moderate(const Value& magnitude) const {
  const auto field = [&](int count) { return static_cast<Bits>(count) << fraction_bits(); };
  return magnitude - magnitude.like(field(bias() - reach())) < field(2 * reach());
}

Value Floats::is_special(const Value& magnitude) const { return magnitude - 1 >= infinity() - 1; }

Value Floats::power_of_two(const Value& exponent) const {
  return bit_cast(cast(exponent + bias(), word()) << fraction_bits(), type);
}

Unpacked Floats::unpack(const Value& x) const {
  const int lift = flushes ? bias() - 1 : fraction_bits();
  const Value lifted = flushes ? subnormal_fraction(*this, x) : x * x.like(std::ldexp(1.0, lift));
  const Value is_small = is_below_normal(*this, x);
  const Value zero = cast(0, int32);
  return normalized({select(is_small, lifted, x), select(is_small, zero.like(-lift), zero)});
}

Unpacked Floats::normalized(const Unpacked& x) const {
  const Value size = magnitude(x.significand);
  const Value above = size - size.like(convert(std::numbers::sqrt2 / 2, type));
  const Value places = cast(above, signed_of_size(size_of(type))) >> fraction_bits();
  const Value shift = select(is_special(size), places.like(0), places);
  return {bit_cast(as_unsigned(x.significand) - (as_unsigned(shift) << fraction_bits()), type),
          x.exponent + cast(shift, int32)};
}

std::vector<Value> Floats::factors_for(const Value& exponent) const {
  // Beyond this, every result is a zero or an infinity. Half of it leaves a normal number.
  const int slack = fraction_bits() + reach() + 2;
  const Value held = held_between(exponent, -bias() - slack, bias() + slack);
  const Value half = held >> 1;
  std::vector<Value> factors{power_of_two(half), power_of_two(held - half)};
  if (flushes) factors.push_back(power_of_two(held_between(held + (bias() - 1), -slack, slack)));
  return factors;
}

Value Floats::pack(const Value& significand, std::span<const Value> factors) const {
  const Value result = significand * factors[0] * factors[1];
  if (!flushes) return result;
  // A sum with 1 rounds a multiple of the least normal number just as a subnormal is rounded.
  const Value fraction = bit_cast(magnitude(significand), type) * factors[2];
  const Value one = fraction.like(1);
  return select(as_unsigned(fraction) < as_unsigned(one),
                with_sign_of(*this, as_unsigned(fraction + one) - as_unsigned(one), significand),
                result);
}

Unit::Unit(const Floats& floats, const Value& greatest_magnitude)
    : floats_(floats),
      exponent_(
          held_between(cast(greatest_magnitude >> floats.fraction_bits(), int32) - floats.bias(),
                       1 - floats.bias(), floats.bias() - 1)) {}

Value Unit::measure(const Value& x) const {
  const Value inverse = floats_.power_of_two(-exponent_);
  if (!floats_.flushes) return x * inverse;
  const Value least = exponent_.like(1 - floats_.bias());
  return select(
      is_below_normal(floats_, x),
      subnormal_fraction(floats_, x) * floats_.power_of_two(max(least - exponent_, least)),
      x * inverse);
}

Value Unit::measure(const Unit& smaller) const {
  // Its square is still normal, which some processors need for their full speed.
  return floats_.power_of_two(
      max(smaller.exponent_ - exponent_, exponent_.like(8 - floats_.bias() / 2)));
}

}  // namespace lanewise::detail::tensor
