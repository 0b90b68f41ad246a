// The functions that need no polynomial: copysign, round, fmod and hypot.
#pragma once

#include "math/format.hpp"

namespace lanewise::detail::math {

template <class T>
Var<T> copysign_of(const Var<T>& x, const Var<T>& y) {
  return bit_cast<T>((pattern(x) & ~sign_mask<T>) | (pattern(y) & sign_mask<T>));
}

template <class T>
Var<T> round_of(const Var<T>& x) {
  const Var<T> size = abs(x);
  const Var<T> whole = trunc(size);
  return copysign_of(select(size - whole >= T{0.5}, whole + 1, whole), x);
}

/// A finite number without its sign, as significand * 2^(field - bias - fraction_bits).
template <class T>
struct Unpacked {
  explicit Unpacked(const Var<T>& size)
      : field(max(pattern(size) >> fraction_bits<T>, 1)),
        significand(pattern(size) - ((field - 1) << fraction_bits<T>)) {}

  Var<Word<T>> field;
  Var<Word<T>> significand;
};

/// Long division of the significands, as many bits at a time as a word has room for.
template <class T>
Var<T> fmod_of(const Var<T>& x, const Var<T>& y) {
  const Bool defined = is_finite(abs(x)) & !isnan(y) & (pattern(abs(y)) != 0);
  Var<T> result = select(defined, x, not_a_number<T>);
  if_(defined & (pattern(abs(x)) >= pattern(abs(y))), [&] {
    const Unpacked<T> dividend(abs(x));
    const Unpacked<T> divisor(abs(y));
    Var<Word<T>> rest = dividend.significand;
    Var<Word<T>> places = dividend.field - divisor.field;
    while_([&] { return (places != 0) | (rest >= divisor.significand); },
           [&] {
             const Var<Word<T>> step = min(places, width<T> - fraction_bits<T> - 1);
             rest = (rest << step) % divisor.significand;
             places -= step;
           });
    const Var<T> fraction = cast<T>(rest) * power_of_two<T>(-fraction_bits<T>);
    result = times_sign_of(fraction * from_exponent_field<T>(divisor.field), x);
  });
  return result;
}

template <class T>
Var<T> hypot_of(const Var<T>& x, const Var<T>& y) {
  // Scaling by a power of two keeps the squares in range.
  constexpr int safe = bias<T> / 2 - fraction_bits<T> / 2 - 2;
  constexpr T up = power_of_two<T>(bias<T> * 3 / 4);
  const Var<T> sum = abs(x) + abs(y);
  const Bool huge = sum > power_of_two<T>(safe);
  const Bool tiny = sum < power_of_two<T>(-safe);
  const Var<T> factor = select(huge, 1 / up, select(tiny, up, T{1}));
  const Var<T> a = x * factor;
  const Var<T> b = y * factor;
  const Var<T> length = sqrt(fma(a, a, b * b)) * select(huge, up, select(tiny, 1 / up, T{1}));
  return select(is_infinite(abs(x)) | is_infinite(abs(y)), infinity<T>, length);
}

}  // namespace lanewise::detail::math
