// The inverse functions follow W. Kahan, "Branch cuts for complex elementary functions" (1987), and
// the special cases Annex G of the C standard.
#include "lang/complex_math.hpp"

#include <limits>
#include <numbers>

#include "core/report.hpp"
#include "ir/slope_marks.hpp"
#include "lang/elementwise.hpp"

namespace lanewise::detail {
namespace {

using ir::Expr;
using Z = ComplexExpr;

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double ln2 = std::numbers::ln2, half_pi = std::numbers::pi / 2;

Z select(Expr test, Z a, Z b) { return {select(test, a.re, b.re), select(test, a.im, b.im)}; }
Expr abs(Expr x) { return call(Op::abs, x); }
Expr is_inf(Expr x) { return emit_function(Function::isinf, {&x, 1}); }
Expr is_finite(Expr x) { return emit_function(Function::isfinite, {&x, 1}); }
Expr is_zero(Z z) { return (z.re == 0) & (z.im == 0); }
/// 1 or -1, also for a zero. A product with it has a slope at 0, where `abs` has none.
Expr side_of(Expr x) { return ir::without_slope(call(Op::copysign, x.like(1), x)); }
/// A constant for float32, and one for float64.
Expr by_width(Expr x, double narrow, double wide) {
  return x.like(x.type() == float32 ? narrow : wide);
}

Z constant(Z like, double re) { return {like.re.like(re), like.re.like(0)}; }
Z operator*(Z z, Expr factor) { return {z.re * factor, z.im * factor}; }
Z swapped(Z z) { return {z.im, z.re}; }
Z times_i(Z z) { return {-z.im, z.re}; }
Z over_i(Z z) { return {z.im, -z.re}; }

/// Brings a number away from the ends of the range, by a power of four.
struct Scale {
  explicit Scale(Z z)
      : is_huge(max(abs(z.re), abs(z.im)) > by_width(z.re, 0x1p125, 0x1p1021)),
        is_tiny(max(abs(z.re), abs(z.im)) < by_width(z.re, 0x1p-100, 0x1p-960)),
        factor(of(z.re, 0.25, 0x1p54)) {}
  /// 1 in the usual case.
  Expr of(Expr like, double huge, double tiny, double usual = 1) const {
    return select(is_huge, like.like(huge), select(is_tiny, like.like(tiny), like.like(usual)));
  }

  Expr is_huge, is_tiny, factor;
};

// A term may be up to the square root of two times larger than the result's parts.
Z multiply(Z a, Z b) {
  const Z plain = a * b, halved = (a * a.re.like(0.5)) * b;
  const auto part = [](Expr whole, Expr half) {
    return select(is_finite(whole) | ~is_finite(half), whole, half + half);
  };
  return {part(plain.re, halved.re), part(plain.im, halved.im)};
}

// Smith's method. By zero it gives NumPy's infinities.
Z divide(Z a, Z b) {
  const Scale above(a), below(b);
  const Z n = a * above.factor, d = b * below.factor;
  const Expr is_wide = abs(d.re) >= abs(d.im);
  const Z top = select(is_wide, n, over_i(n)), bottom = select(is_wide, d, over_i(d));
  const Expr by_zero = is_zero(b);
  const Expr ratio = bottom.im / bottom.re;
  const Expr size = select(by_zero, ratio.like(0), bottom.re + bottom.im * ratio);
  const Z turned = select(by_zero, n, {top.re + top.im * ratio, top.im - top.re * ratio});
  return Z{turned.re / size, turned.im / size} * (below.factor * above.of(size, 4, 0x1p-54));
}

Z sqrt(Z z) {
  const Scale scale(z);
  const Z near = z * scale.factor;
  const Expr is_left = z.re < 0, zero = z.re.like(0);
  const Expr mean =
      (select(is_left, -near.re, near.re) + call(Op::hypot, near.re, near.im)) * zero.like(0.5);
  const Expr root = call(Op::sqrt, mean) * scale.of(zero, 2, 0x1p-27);
  const Expr larger = select(is_left, root * side_of(z.im), root);
  const Expr smaller = select(root == 0, z.im, z.im / (larger + larger));
  return select(is_inf(z.im), {zero.like(infinity), z.im},
                select(is_left, Z{smaller, larger}, Z{larger, smaller}));
}

Z log(Z z) {
  const Scale scale(z);
  const Z near = z * scale.factor;
  const Expr size = call(Op::hypot, near.re, near.im);
  const Z sorted = select(abs(z.re) >= abs(z.im), z, swapped(z));
  const Expr excess = (sorted.re - 1) * (sorted.re + 1) + sorted.im * sorted.im;
  return {select(abs(excess) < size.like(0.5), call(Op::log1p, excess) * size.like(0.5),
                 call(Op::log, size) + scale.of(size, 2 * ln2, -54 * ln2, 0)),
          call(Op::atan2, z.im, z.re)};
}

Z log1p(Z z) {
  const Z far = log({z.re + 1, z.im});
  const Expr half = z.re.like(0.5), excess = z.re * (z.re + 2) + z.im * z.im;
  return {select((abs(z.re) < half) & (abs(z.im) < half), call(Op::log1p, excess) * half, far.re),
          far.im};
}

/// Where `exp(x)` overflows, a sine or a cosine may still bring it back. Then it is the fourth
/// power of `root`, and otherwise `root` itself.
struct Growth {
  explicit Growth(Expr x)
      : is_large(x > by_width(x, 88, 709)),
        root(call(Op::exp, select(is_large, x * x.like(0.25), x))) {}
  Z finish(Z z) const {
    const Expr rest = select(is_large, root, root.like(1));
    return z * rest * rest * rest;
  }

  Expr is_large, root;
};

/// For a part that has a factor of exactly zero, which wins against an infinity or a NaN.
Expr or_zero(Expr part, Expr factor) { return select(is_nan(part) & (factor == 0), factor, part); }

Z exp(Z z) {
  const Growth growth(z.re);
  const Z result = growth.finish(Z{call(Op::cos, z.im), call(Op::sin, z.im)} * growth.root);
  const Expr has_no_angle = is_inf(z.re) & ~is_finite(z.im);
  return select(has_no_angle, select(z.re < 0, constant(z, 0), {z.re, result.im}),
                {result.re, or_zero(result.im, z.im)});
}

Z expm1(Z z) {
  const Z far = exp(z);
  const Expr sine = call(Op::sin, z.im * z.im.like(0.5));
  const Expr near = call(Op::expm1, z.re) * call(Op::cos, z.im) - (sine + sine) * sine;
  return {select(abs(z.re) < 1, near + 0, far.re - 1), far.im};
}

Z hyperbolic(Z z, bool is_sine) {
  const Growth growth(abs(z.re));
  const Expr half = growth.root * z.re.like(0.5);
  const Expr even = select(growth.is_large, half, call(Op::cosh, z.re));
  const Expr odd = select(growth.is_large, half * side_of(z.re), call(Op::sinh, z.re));
  const Z result = growth.finish(
      {(is_sine ? odd : even) * call(Op::cos, z.im), (is_sine ? even : odd) * call(Op::sin, z.im)});
  const Expr re = select(is_inf(z.re) & ~is_finite(z.im), is_sine ? z.re : abs(z.re), result.re);
  if (is_sine) return {or_zero(re, z.re), or_zero(result.im, z.im)};
  return {re, or_zero(or_zero(result.im, z.re), z.im * side_of(z.re))};
}

Z tanh(Z z) {
  const Expr t = call(Op::tan, z.im), s = call(Op::sinh, z.re);
  const Expr secant2 = t * t + 1, below = secant2 * s * s + 1;
  const Z near{secant2 * call(Op::sqrt, s * s + 1) * s / below, t / below};
  const Expr tail = call(Op::exp, abs(z.re) * -2) * 2 / secant2, side = side_of(z.re);
  const Z far{side * (t.like(1) - tail * (t.like(1) - t * t)), tail * (t + t)};
  const Z result = select(abs(z.re) > by_width(t, 10, 21), far, near);
  return select(is_inf(z.re), {side, call(Op::copysign, t.like(0), z.im)},
                {or_zero(result.re, z.re), or_zero(result.im, z.im)});
}

/// Beside such a number, 1 does not count.
Expr is_far(Z z) {
  const Expr limit = by_width(z.re, 0x1p24, 0x1p54);
  return (abs(z.re) > limit) | (abs(z.im) > limit);
}

Z inverse_circular(Function function, Z z) {
  const Expr one = z.re.like(1), side = side_of(z.im);
  const Z p = function == Function::acosh ? sqrt({z.re - 1, z.im}) : sqrt({one - z.re, -z.im});
  const Z q = sqrt({z.re + 1, z.im});
  const Z logarithm = log(z);
  const Expr size = logarithm.re + one.like(ln2);
  const Expr on_axis = (z.re == 0) & is_nan(z.im), quarter = one.like(half_pi);
  if (function == Function::acosh) {
    return select(is_far(z), {size, logarithm.im},
                  {call(Op::asinh, p.re * q.re + p.im * q.im),
                   select(on_axis, quarter, call(Op::atan2, p.im, q.re) * 2)});
  }
  if (function == Function::acos) {
    return select(is_far(z), {logarithm.im * side, -size * side},
                  {select(on_axis, quarter, call(Op::atan2, p.re, q.re) * 2),
                   call(Op::asinh, q.re * p.im - q.im * p.re)});
  }
  return select(is_far(z), {call(Op::atan2, z.re, z.im * side), size * side},
                {or_zero(call(Op::atan2, z.re, p.re * q.re - p.im * q.im), z.re),
                 call(Op::asinh, p.re * q.im - p.im * q.re)});
}

// It is odd, so the real part is found on the right half of the plane.
Z atanh(Z z) {
  const Expr side = side_of(z.re), x = z.re * side, y = z.im, one = x.like(1), half = x.like(0.5);
  const Expr gap = call(Op::hypot, one - x, y);
  const Expr re = select(gap < half, call(Op::log, call(Op::hypot, x + 1, y)) - call(Op::log, gap),
                         call(Op::log1p, x * 4 / gap / gap) * half);
  const Z near{or_zero(re * half * side, z.re),
               call(Op::atan2, y + y, (one - x) * (x + 1) - y * y) * half};
  const Z inverse = select(is_inf(x) | is_inf(y), {side * 0, select(is_nan(y), y, x.like(0))},
                           divide(constant(z, 1), z));
  return select(is_far(z), {inverse.re, inverse.im + side_of(y) * x.like(half_pi)}, near);
}

// Small whole powers are products, so that the square of i is exactly -1.
Z pow(Z z, Z power) {
  constexpr int bits = 7;
  const Z one = constant(z, 1), logarithm = log(z);
  const Z general = exp(select(power.im == 0, logarithm * power.re, power * logarithm));
  const Expr is_whole =
      (power.im == 0) & (abs(power.re) < 100) & (call(Op::trunc, power.re) == power.re);
  const Expr count = abs(power.re).cast(int32);
  Z product = one, factor = select(power.re < 0, divide(one, z), z);
  for (int bit = 0; bit < bits; ++bit, factor = factor * factor) {
    const Z longer = select((count & ((1 << bit) - 1)) == 0, factor, product * factor);
    product = select((count & (1 << bit)) != 0, longer, product);
  }
  const Z other = select(is_zero(z) & (power.re > 0), constant(z, 0), general);
  const Z value = select(is_whole, product, other), model = select(is_zero(z), value, general);
  return {ir::with_slope_of(value.re, model.re), ir::with_slope_of(value.im, model.im)};
}

Z sign(Z z) {
  const Expr is_infinite = is_inf(z.re) | is_inf(z.im);
  const auto direction = [](Expr x) { return select(is_inf(x), side_of(x), x * 0); };
  const Z near = select(is_infinite, {direction(z.re), direction(z.im)}, z * Scale(z).factor);
  const Expr size = call(Op::hypot, near.re, near.im);
  return select(is_zero(z), constant(z, 0), {near.re / size, near.im / size});
}

}  // namespace

ComplexExpr operator*(ComplexExpr a, ComplexExpr b) {
  return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

ComplexExpr emit_complex(Function function, ComplexExpr a, ComplexExpr b) {
  switch (function) {
    case Function::multiply: return multiply(a, b);
    case Function::square: return multiply(a, a);
    case Function::divide: return divide(a, b);
    case Function::reciprocal: return divide(constant(a, 1), a);
    case Function::pow: return pow(a, b);
    case Function::sign: return sign(a);
    case Function::sqrt: return sqrt(a);
    case Function::exp: return exp(a);
    case Function::expm1: return expm1(a);
    case Function::log: return log(a);
    case Function::log1p: return log1p(a);
    case Function::log2: return log(a) * a.re.like(std::numbers::log2e);
    case Function::log10: return log(a) * a.re.like(std::numbers::log10e);
    case Function::sinh: return hyperbolic(a, true);
    case Function::cosh: return hyperbolic(a, false);
    case Function::tanh: return tanh(a);
    case Function::sin: return over_i(hyperbolic(times_i(a), true));
    case Function::cos: return hyperbolic(times_i(a), false);
    case Function::tan: return over_i(tanh(times_i(a)));
    case Function::asin:
    case Function::acos:
    case Function::acosh: return inverse_circular(function, a);
    case Function::asinh: return swapped(inverse_circular(Function::asin, swapped(a)));
    case Function::atanh: return atanh(a);
    case Function::atan: return swapped(atanh(swapped(a)));
    default: internal_error(fmt::format("{} has no complex code", function_info(function).name));
  }
}

}  // namespace lanewise::detail
