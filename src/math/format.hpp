// The layout of float32 and float64, and the small steps that the math functions share.
//
// Some drivers fold `(x + M) - M`, assume that floats are finite, or split `fma` in two. So the
// functions round with `rint`, test infinities by bit pattern, and reduce their arguments by
// constants short enough that the products are exact either way.
#pragma once

#include <cstddef>
#include <limits>

#include "lanewise/lang/control.hpp"
#include "lanewise/lang/functions.hpp"
#include "math/coefficients.hpp"

namespace lanewise::detail::math {

template <class T>
using Word = HostType<unsigned_of_size(sizeof(T))>;
template <class T>
using SignedWord = HostType<signed_of_size(sizeof(T))>;

template <class T>
inline constexpr int width = 8 * sizeof(T);
template <class T>
inline constexpr int fraction_bits = std::numeric_limits<T>::digits - 1;
template <class T>
inline constexpr int bias = std::numeric_limits<T>::max_exponent - 1;
template <class T>
inline constexpr Word<T> sign_mask = Word<T>{1} << (width<T> - 1);
template <class T>
inline constexpr Word<T> fraction_mask = (Word<T>{1} << fraction_bits<T>)-1;
template <class T>
inline constexpr T infinity = std::numeric_limits<T>::infinity();
template <class T>
inline constexpr T not_a_number = std::numeric_limits<T>::quiet_NaN();

template <class T>
constexpr Word<T> pattern(T x) {
  return __builtin_bit_cast(Word<T>, x);
}
template <class T>
Var<Word<T>> pattern(const Var<T>& x) {
  return bit_cast<Word<T>>(x);
}

/// A normal power of two.
template <class T>
constexpr T power_of_two(int exponent) {
  return __builtin_bit_cast(T, static_cast<Word<T>>(exponent + bias<T>) << fraction_bits<T>);
}

/// The power of two whose exponent field is the low bits of `field`.
template <class T>
Var<T> from_exponent_field(const Var<Word<T>>& field) {
  return bit_cast<T>(field << fraction_bits<T>);
}

/// A word whose low bits hold `whole + offset`, for a small whole number. It is cheaper than a
/// cast, which must saturate.
template <class T>
Var<Word<T>> low_bits(const Var<T>& whole, int offset = 0) {
  return pattern(whole + (T{1.5} * power_of_two<T>(fraction_bits<T>) + static_cast<T>(offset)));
}

/// `value`, negated if `x` has its sign bit set.
template <class T>
Var<T> times_sign_of(const Var<T>& value, const Var<T>& x) {
  return bit_cast<T>(pattern(value) ^ (pattern(x) & sign_mask<T>));
}

/// Whether a number without a sign is infinite, and whether it is neither infinite nor NaN.
template <class T>
Bool is_infinite(const Var<T>& magnitude) {
  return pattern(magnitude) == pattern(infinity<T>);
}
template <class T>
Bool is_finite(const Var<T>& magnitude) {
  return pattern(magnitude) < pattern(infinity<T>);
}

/// These two keep a NaN, and are each one instruction on a CPU.
template <class T>
Var<T> at_most(const Var<T>& x, std::type_identity_t<T> limit) {
  return select(x > limit, limit, x);
}
template <class T>
Var<T> at_least(const Var<T>& x, std::type_identity_t<T> limit) {
  return select(x < limit, limit, x);
}

/// By Horner's rule.
template <class T, std::size_t Terms>
Var<T> polynomial(const T (&coefficients)[Terms], const Var<T>& x) {
  Var<T> sum = coefficients[Terms - 1];
  for (std::size_t k = Terms - 1; k-- > 0;) sum = fma(sum, x, coefficients[k]);
  return sum;
}

/// x + x^3 P(x^2).
template <class T, std::size_t Terms>
Var<T> odd_polynomial(const T (&coefficients)[Terms], const Var<T>& x) {
  const Var<T> square = x * x;
  return fma(square * polynomial(coefficients, square), x, x);
}

}  // namespace lanewise::detail::math
