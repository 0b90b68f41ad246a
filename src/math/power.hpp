// pow, as exp(y log x). The exponential magnifies any error, so its argument has two words.
#pragma once

#include "math/exponential.hpp"
#include "math/logarithm.hpp"

namespace lanewise::detail::math {

/// An unevaluated sum.
template <class T>
struct TwoWords {
  Var<T> high;
  Var<T> low;
};

/// The exact sum, if `larger` is 0 or has the larger exponent.
template <class T>
TwoWords<T> exact_sum(const Var<T>& larger, const Var<T>& smaller) {
  const Var<T> sum = larger + smaller;
  return {sum, smaller + fma(sum, -1, larger)};
}

template <class T>
TwoWords<T> exact_product(const Var<T>& a, const Var<T>& b) {
  const Var<T> product = a * b;
  return {product, fma(a, b, -product)};
}

/// log(x) for a positive finite x, with about a dozen extra bits.
template <class T>
TwoWords<T> precise_log(const Var<T>& x) {
  using C = Coefficients<T>;
  const ReducedLog<T> reduced(x);
  const Var<T>& f = reduced.excess;
  // log(1 + f) = 2 s + 2/3 s^3 + s^5 P(s^2), where s = f / (2 + f).
  const Var<T> inverse = 1 / (f + 2);
  const Var<T> s = f * inverse;
  const Var<T> s_low = fma(-s, f, fma(s, -2, f)) * inverse;
  const auto [square, square_low] = exact_product(s, s);
  const auto [cube, cube_low] = exact_product(square, s);
  const auto [third, third_low] = exact_product(cube, Var<T>(C::two_thirds[0]));

  Var<T> low = fma(cube, C::two_thirds[1], third_low);
  low = fma(fma(square_low, s, cube_low), C::two_thirds[0], low);
  low = fma(s_low + s_low, fma(square, square + 1, 1), low);
  low = fma(cube * square, polynomial(C::pow, square), low);
  const TwoWords<T> series = exact_sum(s + s, third);
  const TwoWords<T> total = exact_sum(reduced.whole * C::ln2[0], series.high);
  return exact_sum(total.high, fma(reduced.whole, C::ln2[1], total.low + series.low) + low);
}

/// It errs by under half an ULP before its last rounding, so that exact powers come out exact.
template <class T>
Var<T> precise_exp(const TwoWords<T>& x) {
  using C = Coefficients<T>;
  const Var<T> high = at_least(at_most(x.high, exp_limit<T>), -exp_limit<T>);
  const Var<T> low = select(abs(x.high) < exp_limit<T>, x.low, 0);
  const Var<T> whole = rint(high * C::log2_e[0]);
  const auto [rest, rest_low] =
      exact_sum(fma(whole, -C::ln2[0], high), fma(whole, -C::ln2[1], low));
  const Var<T> tail = fma(rest * rest, polynomial(C::exp, rest), fma(rest_low, rest, rest_low));
  return scale(1 + (rest + tail), whole);
}

template <class T>
Var<T> pow_of(const Var<T>& x, const Var<T>& y) {
  const Var<T> size = abs(x);
  const TwoWords<T> logarithm = precise_log(size);
  const auto [high, low] = exact_product(y, with_log_limits(size, logarithm.high));
  const Var<T> power = precise_exp<T>({high, fma(y, logarithm.low, low)});

  const Bool whole = rint(y) == y;
  const Bool odd = whole & (rint(y * T{0.5}) != y * T{0.5});
  const Bool undefined = (x < 0) & is_finite(size) & !whole;
  const Bool one = (y == 0) | (x == 1) | ((x == -1) & is_infinite(abs(y)));
  const Var<T> signed_power = select(odd, times_sign_of(power, x), power);
  return select(one, 1, select(undefined, not_a_number<T>, signed_power));
}

}  // namespace lanewise::detail::math
