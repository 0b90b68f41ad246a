// sin, cos and tan, and their inverses.
#pragma once

#include <array>
#include <iterator>

#include "math/format.hpp"

namespace lanewise::detail::math {

/// An angle without its sign, as quadrant * pi / 2 + rest. Only two bits of `quadrant` count.
template <class T>
class ReducedAngle {
 public:
  explicit ReducedAngle(const Var<T>& x) {
    const Var<T> size = abs(x);
    const Var<T> whole = rint(size * C::two_over_pi);
    quadrant = low_bits(whole);
    rest = size;
    for (const T part : C::half_pi_steps) rest = fma(whole, -part, rest);
    if_(size > power_of_two<T>(sizeof(T) == 4 ? 15 : 27), [&] { reduce_large(size); });
  }

  Var<Word<T>> quadrant;
  Var<T> rest;

 private:
  using C = Coefficients<T>;
  using Bits = Var<Word<T>>;

  /// Three words of 2 / pi, from a position in `two_over_pi_bits` on.
  static std::array<Bits, 3> window(const Bits& position) {
    const Bits first = position / width<T>;
    const Bits shift = position & (width<T> - 1);
    std::array<Bits, 4> words;
    for (std::size_t start = 0; start + 4 <= std::size(C::two_over_pi_bits); ++start) {
      const Bool chosen = first == start;
      for (int k = 0; k < 4; ++k)
        words[k] = select(chosen, C::two_over_pi_bits[start + k], words[k]);
    }
    const auto joined = [&](int k) {
      return words[k] << shift | words[k + 1] >> 1 >> (shift ^ (width<T> - 1));
    };
    return {joined(0), joined(1), joined(2)};
  }

  /// Payne and Hanek's method: the significand times only those bits of 2 / pi that matter. The
  /// earlier ones add whole turns.
  void reduce_large(const Var<T>& size) {
    const Bits significand = (pattern(size) & fraction_mask<T>) | (fraction_mask<T> + 1);
    const Bits field = pattern(size) >> fraction_bits<T>;
    const auto [top, middle, bottom] = window(field - (bias<T> + fraction_bits<T> + 2 - width<T>));

    // The product has two bits before its point.
    const Bits low = significand * bottom;
    const Bits partial = significand * middle;
    const Bits mid = partial + mul_high(significand, bottom);
    const Bits high =
        significand * top + mul_high(significand, middle) + cast<Word<T>>(mid < partial);
    const Bits round_up = (high >> (width<T> - 3)) & 1;
    quadrant = (high >> (width<T> - 2)) + round_up;

    const Bits leading = (high << 2 | mid >> (width<T> - 2)) ^ -round_up;
    const Bits trailing = (mid << 2 | low >> (width<T> - 2)) ^ -round_up;
    constexpr T unit = power_of_two<T>(-width<T>);
    const Bits inexact = leading & ((Word<T>{1} << (width<T> - fraction_bits<T> - 2)) - 1);
    const Var<T> head = cast<T>(leading - inexact);
    const Var<T> tail = fma(cast<T>(trailing), unit, cast<T>(inexact));
    const Var<T> angle =
        unit * fma(head, C::half_pi[0], fma(head, C::half_pi[1], tail * C::half_pi[0]));
    rest = select(is_finite(size), select(round_up == 1, -angle, angle), not_a_number<T>);
  }
};

/// sin(quadrant * pi / 2 + rest).
template <class T>
Var<T> sine_in_quadrant(const Var<Word<T>>& quadrant, const Var<T>& rest) {
  const Var<T> square = rest * rest;
  const Var<T> cosine = fma(square, polynomial(Coefficients<T>::cos, square), 1);
  const Var<T> value =
      select((quadrant & 1) == 0, odd_polynomial(Coefficients<T>::sin, rest), cosine);
  return times_sign_of(value, bit_cast<T>(quadrant << (width<T> - 2)));
}

template <class T>
Var<T> sin_of(const Var<T>& x) {
  const ReducedAngle<T> angle(x);
  return times_sign_of(sine_in_quadrant(angle.quadrant, angle.rest), x);
}

template <class T>
Var<T> cos_of(const Var<T>& x) {
  const ReducedAngle<T> angle(x);
  return sine_in_quadrant(angle.quadrant + 1, angle.rest);
}

template <class T>
Var<T> tan_of(const Var<T>& x) {
  const ReducedAngle<T> angle(x);
  const Var<T> tangent = odd_polynomial(Coefficients<T>::tan, angle.rest);
  return times_sign_of(select((angle.quadrant & 1) == 0, tangent, -1 / tangent), x);
}

/// quarters * pi / 2 - angle.
template <class T>
Var<T> from_quarter_turns(int quarters, const Var<T>& angle) {
  const T count = static_cast<T>(quarters);
  return (count * Coefficients<T>::half_pi[0] - angle) + count * Coefficients<T>::half_pi[1];
}

/// asin(size) if `size` is at most 1/2; else acos(size) / 2.
template <class T>
Var<T> reduced_arcsine(const Var<T>& size) {
  const Bool small = size <= T{0.5};
  const Var<T> square = select(small, size * size, fma(size, T{-0.5}, T{0.5}));
  const Var<T> sine = select(small, size, sqrt(square));
  return fma(square * polynomial(Coefficients<T>::asin, square), sine, sine);
}

template <class T>
Var<T> asin_of(const Var<T>& x) {
  const Var<T> angle = reduced_arcsine(abs(x));
  return times_sign_of(select(abs(x) <= T{0.5}, angle, from_quarter_turns(1, angle + angle)), x);
}

template <class T>
Var<T> acos_of(const Var<T>& x) {
  const Var<T> angle = reduced_arcsine(abs(x));
  const Var<T> outer = select(x > 0, angle + angle, from_quarter_turns(2, angle + angle));
  return select(abs(x) <= T{0.5}, from_quarter_turns(1, times_sign_of(angle, x)), outer);
}

template <class T>
Var<T> atan_of(const Var<T>& x) {
  const Var<T> size = abs(x);
  const Var<T> angle = odd_polynomial(Coefficients<T>::atan, select(size > 1, 1 / size, size));
  return times_sign_of(select(size > 1, from_quarter_turns(1, angle), angle), x);
}

template <class T>
Var<T> atan2_of(const Var<T>& y, const Var<T>& x) {
  const Bool steep = abs(y) > abs(x);
  const Var<T> small = abs(select(steep, x, y));
  const Var<T> large = abs(select(steep, y, x));
  const Var<T> slope = select(small == 0, 0, select(is_infinite(small), 1, small / large));
  Var<T> angle = odd_polynomial(Coefficients<T>::atan, slope);
  angle = select(steep, from_quarter_turns(1, times_sign_of(angle, x)),
                 select(signbit(x), from_quarter_turns(2, angle), angle));
  return select(isnan(x) | isnan(y), not_a_number<T>, times_sign_of(angle, y));
}

}  // namespace lanewise::detail::math
