// The logarithms, and the inverse hyperbolic functions, which are built on them.
#pragma once

#include <numbers>

#include "math/format.hpp"

namespace lanewise::detail::math {

/// The k for which a positive normal x / 2^k is between sqrt(1/2) and sqrt(2).
template <class T>
Var<SignedWord<T>> nearest_exponent(const Var<T>& x) {
  return cast<SignedWord<T>>(pattern(x) - pattern(std::numbers::sqrt2_v<T> / 2)) >>
         fraction_bits<T>;
}

/// x / 2^exponent, where both x and the result are normal.
template <class T>
Var<T> without_exponent(const Var<T>& x, const Var<SignedWord<T>>& exponent) {
  return bit_cast<T>(pattern(x) - (cast<Word<T>>(exponent) << fraction_bits<T>));
}

/// A positive finite number as 2^whole * (1 + excess), with 1 + excess near 1.
template <class T>
struct ReducedLog {
  explicit ReducedLog(const Var<T>& x) {
    const Bool subnormal = x < std::numeric_limits<T>::min();
    const Var<T> normal = select(subnormal, x * power_of_two<T>(fraction_bits<T>), x);
    const auto exponent = nearest_exponent(normal);
    whole = cast<T>(cast<int>(exponent) - select(subnormal, fraction_bits<T>, 0));
    excess = without_exponent(normal, exponent) - 1;
  }

  Var<T> whole;
  Var<T> excess;
};

/// log(1 + excess) - excess, for a reduced argument.
template <class T>
Var<T> log_tail(const Var<T>& excess) {
  if constexpr (sizeof(T) == 4) {
    return excess * excess * polynomial(Coefficients<T>::log, excess);
  } else {
    // A division costs less than the twenty terms that a direct polynomial would need.
    const Var<T> ratio = excess / (excess + 2);
    const Var<T> square = ratio * ratio;
    return ratio * fma(square, polynomial(Coefficients<T>::log, square), -excess);
  }
}

template <class T>
Var<T> natural_log(const Var<T>& whole, const Var<T>& excess) {
  using C = Coefficients<T>;
  return fma(whole, C::ln2[0], excess + fma(whole, C::ln2[1], log_tail(excess)));
}

/// `result` if x is positive and finite; else the logarithm of x in any base.
template <class T>
Var<T> with_log_limits(const Var<T>& x, const Var<T>& result) {
  const Var<T> limit = select(x == 0, -infinity<T>, select(x < 0, not_a_number<T>, x));
  return select(pattern(x) - 1 < pattern(infinity<T>) - 1, result, limit);
}

template <class T>
Var<T> log_of(const Var<T>& x) {
  const ReducedLog<T> reduced(x);
  return with_log_limits(x, natural_log(reduced.whole, reduced.excess));
}

/// The logarithm in another base, given those of e and of 2, each in two parts.
template <class T>
Var<T> log_in_base(const Var<T>& x, const T (&of_e)[2], const T (&of_two)[2]) {
  const ReducedLog<T> reduced(x);
  Var<T> sum = reduced.excess * of_e[1];
  if (of_two[1] != 0) sum = fma(reduced.whole, of_two[1], sum);
  sum = fma(reduced.excess, of_e[0], fma(log_tail(reduced.excess), of_e[0], sum));
  return with_log_limits(x, fma(reduced.whole, of_two[0], sum));
}

template <class T>
Var<T> log2_of(const Var<T>& x) {
  return log_in_base<T>(x, Coefficients<T>::log2_e, {1, 0});
}

template <class T>
Var<T> log10_of(const Var<T>& x) {
  return log_in_base(x, Coefficients<T>::log10_e, Coefficients<T>::log10_2);
}

template <class T>
Var<T> log1p_of(const Var<T>& x) {
  const Var<T> rounded = x + 1;
  const auto exponent = nearest_exponent(rounded);
  // Scaling x itself keeps the bits that `rounded` has lost.
  const Var<T> inverse = without_exponent(Var<T>(1), exponent);
  const Var<T> excess = select(exponent < width<T>, fma(x, inverse, inverse - 1),
                               without_exponent(rounded, exponent) - 1);
  const Var<T> result = natural_log(cast<T>(cast<int>(exponent)), excess);
  return select(x == 0, x, with_log_limits(rounded, result));
}

/// log(1 + near), or log(2 x) where x is so large that 1 is lost beside it.
template <class T>
Var<T> log1p_or_doubled(const Var<T>& near, const Var<T>& x) {
  const Bool large = x > power_of_two<T>(fraction_bits<T> + 2);
  return log1p_of(select(large, x, near)) + select(large, std::numbers::ln2_v<T>, T{0});
}

template <class T>
Var<T> asinh_of(const Var<T>& x) {
  const Var<T> size = abs(x);
  const Var<T> near = fma(size, size / (1 + sqrt(fma(size, size, 1))), size);
  return times_sign_of(log1p_or_doubled(near, size), x);
}

template <class T>
Var<T> acosh_of(const Var<T>& x) {
  const Var<T> excess = x - 1;
  const Var<T> near = excess + sqrt(fma(excess, excess, excess + excess));
  return select(x < 1, not_a_number<T>, log1p_or_doubled(near, x));
}

template <class T>
Var<T> atanh_of(const Var<T>& x) {
  const Var<T> size = abs(x);
  const Var<T> twice = size + size;
  const Var<T> result = T{0.5} * log1p_of(fma(twice, size / (1 - size), twice));
  return select(size > 1, not_a_number<T>, times_sign_of(result, x));
}

}  // namespace lanewise::detail::math
