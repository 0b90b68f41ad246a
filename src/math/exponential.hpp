// The exponentials, and the functions built on them: sinh, cosh, tanh and erf.
#pragma once

#include "math/format.hpp"

namespace lanewise::detail::math {

/// Beyond this, even exp(x) / 2 overflows, and exp(-x) rounds to 0.
template <class T>
inline constexpr T exp_limit = T{0.7} * (bias<T> + fraction_bits<T> + 1);
/// Beyond this, exp(-x) is lost beside 1.
template <class T>
inline constexpr T exp_negligible = T{0.7} * (fraction_bits<T> + 4);

/// value * 2^(whole + offset), in two steps so that it may overflow or be subnormal.
template <class T>
Var<T> scale(const Var<T>& value, const Var<T>& whole, int offset = 0) {
  const Var<Word<T>> both = low_bits(whole, 2 * bias<T> + offset);
  const Var<Word<T>> half = both >> 1;
  return value * from_exponent_field<T>(half) * from_exponent_field<T>(both - half);
}

/// exp(x) as 2^whole * (1 + excess).
template <class T>
struct ReducedExp {
  explicit ReducedExp(const Var<T>& x) : whole(rint(x * Coefficients<T>::log2_e[0])) {
    using C = Coefficients<T>;
    const Var<T> rest = fma(whole, -C::ln2[1], fma(whole, -C::ln2[0], x));
    excess = fma(rest * rest, polynomial(C::exp, rest), rest);
  }

  /// exp(x) * 2^offset.
  Var<T> value(int offset = 0) const { return scale(excess + 1, whole, offset); }

  Var<T> whole;
  Var<T> excess;
};

template <class T>
Var<T> exp_of(const Var<T>& x) {
  return ReducedExp<T>(at_least(at_most(x, exp_limit<T>), -exp_limit<T>)).value();
}

template <class T>
Var<T> exp2_of(const Var<T>& x) {
  constexpr T limit = bias<T> + fraction_bits<T> + 2;
  const Var<T> clamped = at_least(at_most(x, limit), -limit);
  const Var<T> whole = rint(clamped);
  const Var<T> rest = clamped - whole;
  return scale(fma(rest, polynomial(Coefficients<T>::exp2, rest), 1), whole);
}

template <class T>
Var<T> expm1_of(const Var<T>& x) {
  constexpr T overflows = (bias<T> + T{1.25}) * Coefficients<T>::ln2[0];
  const ReducedExp<T> reduced(at_least(at_most(x, overflows), -exp_negligible<T>));
  // Half the result is computed, because the power of two alone may overflow.
  const Var<T> half_power = from_exponent_field<T>(low_bits(reduced.whole, bias<T> - 1));
  const Var<T> half = fma(half_power, reduced.excess, half_power - T{0.5});
  return select(abs(x) < power_of_two<T>(-fraction_bits<T> - 2), x, half + half);
}

template <class T>
Var<T> sinh_of(const Var<T>& x) {
  const Var<T> size = abs(x);
  const Var<T> half = ReducedExp<T>(at_most(size, exp_limit<T>)).value(-1);
  const Var<T> near_zero = odd_polynomial(Coefficients<T>::sinh, size);
  return times_sign_of(select(size < 1, near_zero, half - T{0.25} / half), x);
}

template <class T>
Var<T> cosh_of(const Var<T>& x) {
  const Var<T> half = ReducedExp<T>(at_most(abs(x), exp_limit<T>)).value(-1);
  return half + T{0.25} / half;
}

template <class T>
Var<T> tanh_of(const Var<T>& x) {
  const ReducedExp<T> reduced(at_most(abs(x + x), exp_negligible<T>));
  const Var<T> power = from_exponent_field<T>(low_bits(reduced.whole, bias<T>));
  const Var<T> below = fma(power, reduced.excess, power - 1);
  return times_sign_of(below / (below + 2), x);
}

template <class T>
Var<T> erf_of(const Var<T>& x) {
  using C = Coefficients<T>;
  const Var<T> size = at_most(abs(x), C::erf_limit);
  const Var<T> near_zero = fma(size, polynomial(C::erf, size * size), size);
  const ReducedExp<T> tail(polynomial(C::erfc, size - 1));
  const Var<T> power = from_exponent_field<T>(low_bits(tail.whole, bias<T>));
  return times_sign_of(select(size < 1, near_zero, 1 - fma(power, tail.excess, power)), x);
}

}  // namespace lanewise::detail::math
