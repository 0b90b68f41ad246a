// The rest of <cmath>, and CUDA's additions to it, for a kernel's scalars. Each means what it means
// in C, and gives the same bits on `cuda`, `hip`, `cpu` and `reference`.
#pragma once

#include "lanewise/lang/functions.hpp"

LANEWISE_EXPORT_BEGIN
namespace lanewise {
namespace detail {

/// The functions that src/math builds from others. The 16-bit floats are computed in float32.
enum class Derived : std::uint8_t {
  rsqrt,
  cbrt,
  erfc,
  exp10,
  fmin,
  fmax,
  fdim,
  lerp,
  ldexp,     // The second operand is an int32.
  fraction,  // These two are the parts that `frexp` gives.
  exponent,
};
Handle apply_derived(Derived function, DType type, const Operand& a, const Operand& b = {},
                     const Operand& c = {});

template <AnyScalar... Ts>
auto derived(Derived function, const Ts&... values) {
  constexpr DType type = real_type<Ts...>();
  return VarOf<type>(apply_derived(function, type, operand(values)...));
}
template <class... Ts>
  requires WithValue<Ts...>
Value derived(Derived function, const Ts&... values) {
  const DType type = type_under(TypeRule::real, {values...});
  return {apply_derived(function, type, TypedOperand(values).operand...), type};
}

}  // namespace detail

#define LANEWISE_UNARY(name, ...)      \
  template <class X>                   \
    requires detail::KernelOperands<X> \
  auto name(const X& x) {              \
    return __VA_ARGS__;                \
  }
#define LANEWISE_BINARY(name, ...)        \
  template <class X, class Y>             \
    requires detail::KernelOperands<X, Y> \
  auto name(const X& x, const Y& y) {     \
    return __VA_ARGS__;                   \
  }

/// The absolute value as a float; and `rint` by another name. Both are exact.
template <class X>
  requires detail::KernelScalars<X>
auto fabs(const X& x) {
  return detail::apply_as<detail::real_type<X>()>(detail::Op::abs, x);
}
template <detail::IsValue X>
Value fabs(const X& x) {
  return detail::apply_under(detail::TypeRule::real, detail::Op::abs, {x});
}
LANEWISE_UNARY(nearbyint, rint(x))
/// `rint` and `round` as int64. They saturate, as `cast` does.
LANEWISE_UNARY(lrint, cast<std::int64_t>(rint(x)))
LANEWISE_UNARY(llrint, cast<std::int64_t>(rint(x)))
LANEWISE_UNARY(lround, cast<std::int64_t>(round(x)))
LANEWISE_UNARY(llround, cast<std::int64_t>(round(x)))
/// The lesser and the greater. Unlike `min` and `max`, they ignore a NaN.
LANEWISE_BINARY(fmin, detail::derived(detail::Derived::fmin, x, y))
LANEWISE_BINARY(fmax, detail::derived(detail::Derived::fmax, x, y))
/// `x - y` if that is positive, and else 0.
LANEWISE_BINARY(fdim, detail::derived(detail::Derived::fdim, x, y))

/// x * 2^exponent.
template <class X, class Exponent>
  requires detail::KernelScalars<X, Exponent>
auto ldexp(const X& x, const Exponent& exponent) {
  constexpr DType type = detail::real_type<X>();
  return detail::VarOf<type>(detail::apply_derived(detail::Derived::ldexp, type, detail::operand(x),
                                                   detail::operand_as<int32>(exponent)));
}
template <class X, class Exponent>
  requires detail::WithValue<X, Exponent>
Value ldexp(const X& x, const Exponent& exponent) {
  const DType type = detail::type_under(detail::TypeRule::real, {x});
  return {detail::apply_derived(detail::Derived::ldexp, type, detail::TypedOperand(x).operand,
                                detail::TypedOperand(exponent).as(int32)),
          type};
}
LANEWISE_BINARY(scalbn, ldexp(x, y))

/// The fraction of `x`, from 1/2 up to 1. Zero, an infinity and NaN stay, with the exponent 0.
template <detail::Scalar T>
auto frexp(const Var<T>& x, I32* exponent) {
  constexpr DType type = detail::real_type<Var<T>>();
  *exponent = I32(detail::apply_derived(detail::Derived::exponent, type, x.handle()));
  return detail::derived(detail::Derived::fraction, x);
}

/// Parts `x` into a whole number and the rest, both with its sign.
template <detail::Scalar T>
Var<T> modf(const std::type_identity_t<Var<T>>& x, Var<T>* whole) {
  const Var<T> rest = copysign(select(isinf(x), 0, x - trunc(x)), x);
  *whole = trunc(x);
  return rest;
}

/// 1 / sqrt(x), the cube root, 1 - erf(x) and 10^x, each within 4 ULP.
LANEWISE_UNARY(rsqrt, detail::derived(detail::Derived::rsqrt, x))
LANEWISE_UNARY(cbrt, detail::derived(detail::Derived::cbrt, x))
LANEWISE_UNARY(erfc, detail::derived(detail::Derived::erfc, x))
LANEWISE_UNARY(exp10, detail::derived(detail::Derived::exp10, x))

/// Stores the sine and the cosine of `x`.
template <detail::Scalar T>
void sincos(const std::type_identity_t<Var<T>>& x, Var<T>* sine, Var<T>* cosine) {
  const Var<T> second = cos(x);  // `x` may be one of the results.
  *sine = sin(x);
  *cosine = second;
}

/// a + t (b - a). As `std::lerp`, it is exact at 0 and at 1, and monotonic.
template <class A, class B, class T>
  requires detail::KernelOperands<A, B, T>
auto lerp(const A& a, const B& b, const T& t) {
  return detail::derived(detail::Derived::lerp, a, b, t);
}

// The names that end in `f` convert their arguments to float32 first.
/// C's names for float32. They convert their operands first.
template <class A, class B, class C>
  requires detail::KernelOperands<A, B, C>
F32 fmaf(const A& a, const B& b, const C& c) {
  return fma(F32(a), F32(b), F32(c));
}
F32 frexpf(const F32& x, I32* exponent);
F32 modff(const F32& x, F32* whole);
void sincosf(const F32& x, F32* sine, F32* cosine);

#define LANEWISE_UNARY_F(name) LANEWISE_UNARY(name##f, name(F32(x)))
#define LANEWISE_BINARY_F(name) LANEWISE_BINARY(name##f, name(F32(x), F32(y)))
// clang-format off
/// The rest of C's names for float32, which also convert their operands first.
LANEWISE_UNARY_F(fabs) LANEWISE_UNARY_F(sqrt) LANEWISE_UNARY_F(rsqrt) LANEWISE_UNARY_F(cbrt)
LANEWISE_UNARY_F(floor) LANEWISE_UNARY_F(ceil) LANEWISE_UNARY_F(trunc) LANEWISE_UNARY_F(round)
LANEWISE_UNARY_F(rint) LANEWISE_UNARY_F(nearbyint) LANEWISE_UNARY_F(lrint) LANEWISE_UNARY_F(llrint)
LANEWISE_UNARY_F(lround) LANEWISE_UNARY_F(llround) LANEWISE_UNARY_F(erf) LANEWISE_UNARY_F(erfc)
LANEWISE_UNARY_F(exp) LANEWISE_UNARY_F(exp2) LANEWISE_UNARY_F(exp10) LANEWISE_UNARY_F(expm1)
LANEWISE_UNARY_F(log) LANEWISE_UNARY_F(log2) LANEWISE_UNARY_F(log10) LANEWISE_UNARY_F(log1p)
LANEWISE_UNARY_F(sin) LANEWISE_UNARY_F(cos) LANEWISE_UNARY_F(tan)
LANEWISE_UNARY_F(asin) LANEWISE_UNARY_F(acos) LANEWISE_UNARY_F(atan)
LANEWISE_UNARY_F(sinh) LANEWISE_UNARY_F(cosh) LANEWISE_UNARY_F(tanh)
LANEWISE_UNARY_F(asinh) LANEWISE_UNARY_F(acosh) LANEWISE_UNARY_F(atanh)
LANEWISE_BINARY_F(fmin) LANEWISE_BINARY_F(fmax) LANEWISE_BINARY_F(fdim) LANEWISE_BINARY_F(fmod)
LANEWISE_BINARY_F(pow) LANEWISE_BINARY_F(atan2) LANEWISE_BINARY_F(hypot) LANEWISE_BINARY_F(copysign)
LANEWISE_BINARY(ldexpf, ldexp(F32(x), y))
LANEWISE_BINARY(scalbnf, ldexp(F32(x), y))
// clang-format on
#undef LANEWISE_BINARY_F
#undef LANEWISE_UNARY_F
#undef LANEWISE_BINARY
#undef LANEWISE_UNARY

}  // namespace lanewise
LANEWISE_EXPORT_END
