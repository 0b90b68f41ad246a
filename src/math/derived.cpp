// The functions of <cmath> that have no operation of their own. They are recorded into the user's
// kernel, as a few steps around other functions. A product and a sum may be fused there, so each
// step that depends on its rounding says `fma`.
#include "core/report.hpp"
#include "ir/slope_marks.hpp"
#include "lanewise/math/cmath.hpp"
#include "lang/recorder.hpp"
#include "math/format.hpp"

namespace lanewise {
namespace detail {
namespace math {
namespace {

/// `value`, with the derivatives of a plainer formula.
template <class T>
Var<T> with_slope_of(const Var<T>& value, const std::type_identity_t<Var<T>>& model) {
  Recorder& recorder = Recorder::current();
  const ir::Expr given = recorder.read(value.handle());
  return Var<T>(recorder.hold(ir::with_slope_of(given, recorder.read(model.handle()))));
}

/// Whether it is zero, infinite or NaN.
template <class T>
Bool is_special(const Var<T>& x) {
  return (pattern(abs(x)) == 0) | !is_finite(abs(x));
}

/// One step of Newton's method on an exact residual, so that whole cubes have whole roots.
template <class T>
Var<T> cbrt_of(const Var<T>& x) {
  // Scaling by a cube keeps the residual clear of both ends of the range.
  constexpr T root = power_of_two<T>(fraction_bits<T>);
  const Bool is_small = abs(x) < 1;
  const Var<T> size = abs(x) * select(is_small, root * root * root, 1 / (root * root * root));
  const Var<T> guess = exp2(log2(size) * (T{1} / 3));
  const Var<T> square = guess * guess;
  const Var<T> residual = fma(fma(guess, guess, -square), guess, fma(square, guess, -size));
  const Var<T> result = (guess - residual / (3 * square)) * select(is_small, 1 / root, root);
  return with_slope_of<T>(select(is_special(x), x, times_sign_of(result, x)),
                          select(x < 0, -pow(-x, T{1} / 3), pow(x, T{1} / 3)));
}

/// From 1/2 on, it is exp(-x^2) / (1 + 2 x) times a smooth factor that is near 1.
template <class T>
Var<T> erfc_of(const Var<T>& x) {
  using C = Coefficients<T>;
  const Var<T> size = at_most(abs(x), C::erfc_limit);
  const Var<T> excess = polynomial(C::erfc_tail, (size - 3) / (size + 3));
  const Var<T> square = size * size;
  // The exponential magnifies the rounding error of the square, so that goes into the factor.
  const Var<T> lost = fma(size, size, -square);
  const Var<T> corrected = fma(-lost, excess, excess - lost);
  const Var<T> share = exp(-square) / fma(size, 2, 1);
  return with_slope_of<T>(select(x < T{0.5}, 1 - erf(x), fma(share, corrected, share)), -erf(x));
}

template <class T>
Var<T> lerp_of(const Var<T>& a, const Var<T>& b, const Var<T>& t) {
  // Ends of opposite signs cannot overflow in this form, and it is exact at both.
  const Bool straddles = ((a <= 0) & (b >= 0)) | ((a >= 0) & (b <= 0));
  const Var<T> weighted = fma(t, b, (1 - t) * a);
  // Rounding must not carry the result to the wrong side of `b`.
  const Var<T> stepped = fma(t, b - a, a);
  const Bool has_crossed = select((t > 1) == (b > a), stepped<b, stepped> b);
  return with_slope_of<T>(select(straddles, weighted, select((t == 1) | has_crossed, b, stepped)),
                          weighted);
}

template <class T>
Var<T> two_to(const I32& exponent) {
  return from_exponent_field<T>(cast<Word<T>>(exponent + bias<T>));
}

/// `x * 2^count` in two steps, which may each round.
template <class T>
Var<T> scaled_twice(const Var<T>& x, const I32& count) {
  const I32 half = count >> 1;
  return x * two_to<T>(half) * two_to<T>(count - half);
}

/// x as fraction * 2^exponent, as `frexp` gives it.
template <class T>
struct Split {
  explicit Split(const Var<T>& given) {
    const Var<T> x = with_slope_of<T>(given, T{0});
    constexpr int lift = fraction_bits<T> + 1;
    const Bool is_subnormal = pattern(abs(x)) <= fraction_mask<T>;
    const Var<Word<T>> bits = pattern(select(is_subnormal, x * power_of_two<T>(lift), x));
    const I32 field = cast<int>((bits & ~sign_mask<T>) >> fraction_bits<T>);
    const Var<T> half_to_one =
        bit_cast<T>((bits & (sign_mask<T> | fraction_mask<T>)) | pattern(T{0.5}));
    fraction = select(is_special(x), x, half_to_one);
    exponent = select(is_special(x), 0, field - (bias<T> - 1) - select(is_subnormal, lift, 0));
    fraction = with_slope_of<T>(fraction, scaled_twice(given, -exponent));
  }

  Var<T> fraction;
  I32 exponent;
};

/// Only the last product can leave the normal range, so the result is rounded once.
template <class T>
Var<T> ldexp_of(const Var<T>& x, const I32& count) {
  const Split<T> split(x);
  constexpr int most = bias<T> + fraction_bits<T> + 4;
  const I32 total = clamp(split.exponent + clamp(count, -2 * most, 2 * most), -most, most);
  return with_slope_of<T>(cast<T>(scaled_twice(split.fraction, total)),
                          scaled_twice(x, clamp(count, 2 - 2 * bias<T>, 2 * bias<T>)));
}

template <class T>
Handle record(Derived function, const Operand& a, const Operand& b, const Operand& c) {
  const auto real = [](const Operand& given) { return Var<T>(make_variable(given, dtype_of<T>)); };
  const Var<T> x = real(a);
  switch (function) {
    case Derived::rsqrt: return (1 / sqrt(x)).handle();
    case Derived::cbrt: return cbrt_of(x).handle();
    case Derived::erfc: return erfc_of(x).handle();
    case Derived::exp10: return pow(T{10}, x).handle();
    case Derived::fmin: return select(isnan(x) | (real(b) < x), real(b), x).handle();
    case Derived::fmax: return select(isnan(x) | (real(b) > x), real(b), x).handle();
    case Derived::fdim: return select(x <= real(b), 0, x - real(b)).handle();
    case Derived::lerp: return lerp_of(x, real(b), real(c)).handle();
    case Derived::ldexp: return ldexp_of(x, I32(make_variable(b, int32))).handle();
    case Derived::fraction: return Split<T>(x).fraction.handle();
    case Derived::exponent: return Split<T>(x).exponent.handle();
  }
  internal_error("there is no such derived function");
}

}  // namespace
}  // namespace math

Handle apply_derived(Derived function, DType type, const Operand& a, const Operand& b,
                     const Operand& c) {
  const Handle result = type == float64 ? math::record<double>(function, a, b, c)
                                        : math::record<float>(function, a, b, c);
  return function == Derived::exponent ? result : make_variable(result, type);
}

}  // namespace detail

F32 frexpf(const F32& x, I32* exponent) { return frexp(x, exponent); }
F32 modff(const F32& x, F32* whole) { return modf(x, whole); }
void sincosf(const F32& x, F32* sine, F32* cosine) { sincos(x, sine, cosine); }

}  // namespace lanewise
