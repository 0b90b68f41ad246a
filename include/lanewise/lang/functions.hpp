// Math and bit functions for a kernel's scalars. They mean what they mean in C++, unless noted.
#pragma once

#include "lanewise/lang/operators.hpp"

LANEWISE_EXPORT_BEGIN
namespace lanewise {

/// The lesser, the greater, and the absolute value. NaN propagates.
LANEWISE_BINARY(min, min, ordered_type)
LANEWISE_BINARY(max, max, ordered_type)
LANEWISE_UNARY(abs, abs, number_type)

/// `min(max(value, low), high)`.
template <class T, class Low, class High>
  requires detail::KernelScalars<T, Low> && detail::AnyScalar<High>
auto clamp(const T& value, const Low& low, const High& high) {
  return min(max(value, low), high);
}

/// Integer division that rounds down, and its remainder, which has the divisor's sign.
LANEWISE_BINARY(floor_div, floor_div, integer_type)
LANEWISE_BINARY(floor_mod, floor_mod, integer_type)
/// The upper half of the full product.
LANEWISE_BINARY(mul_high, mul_high, word_type)

/// The bits that are set, the zeros above them and below them, and the bits in reverse order. These
/// keep their operand's type, and take signed types too.
LANEWISE_UNARY(popcount, popcount, word_type)
LANEWISE_UNARY(countl_zero, countl_zero, word_type)
LANEWISE_UNARY(countr_zero, countr_zero, word_type)
LANEWISE_UNARY(reverse_bits, reverse_bits, word_type)

/// As in C, and exact or correctly rounded. Halves go to the even neighbour in `rint`, and away
/// from zero in `round`.
LANEWISE_UNARY(sqrt, sqrt, real_type)
LANEWISE_UNARY(floor, floor, real_type)
LANEWISE_UNARY(ceil, ceil, real_type)
LANEWISE_UNARY(trunc, trunc, real_type)
LANEWISE_UNARY(rint, rint, real_type)
LANEWISE_UNARY(round, round, real_type)
LANEWISE_BINARY(copysign, copysign, real_type)
LANEWISE_BINARY(fmod, fmod, real_type)

/// `a * b + c`, rounded once.
template <class A, class B, class C>
  requires detail::KernelScalars<A, B, C>
auto fma(const A& a, const B& b, const C& c) {
  return detail::apply_as<detail::real_type<A, B, C>()>(detail::Op::fma, a, b, c);
}

/// Whether it is NaN, and whether its sign bit is set.
template <detail::Scalar T>
Bool isnan(const Var<T>& x) {
  constexpr DType type = detail::is_float(dtype_of<T>) ? dtype_of<T> : float32;
  return Bool(detail::apply(detail::Op::is_nan, type, x.handle()));
}
template <detail::Scalar T>
Bool signbit(const Var<T>& x) {
  return bit_cast<detail::HostType<detail::signed_of_size(sizeof(T))>>(x) < 0 &&
         !detail::is_unsigned(dtype_of<T>);
}
// These two test bit patterns, because some drivers assume that floats are finite.
/// Whether it is infinite, and whether it is neither that nor NaN.
template <detail::Scalar T>
Bool isinf(const Var<T>& x) {
  using Real = std::conditional_t<detail::is_float(dtype_of<T>), T, float>;
  using Pattern = detail::HostType<detail::unsigned_of_size(sizeof(Real))>;
  constexpr Pattern magnitude = std::numeric_limits<Pattern>::max() >> 1;
  return (bit_cast<Pattern>(Var<Real>(x)) & magnitude) ==
         bit_cast<Pattern>(std::numeric_limits<Real>::infinity());
}
template <detail::Scalar T>
Bool isfinite(const Var<T>& x) {
  return !(isnan(x) | isinf(x));
}

/// As in C. They are within 4 ULP, with the same bits on `cuda`, `hip`, `cpu` and `reference`.
LANEWISE_UNARY(exp, exp, real_type)
LANEWISE_UNARY(exp2, exp2, real_type)
LANEWISE_UNARY(expm1, expm1, real_type)
LANEWISE_UNARY(log, log, real_type)
LANEWISE_UNARY(log2, log2, real_type)
LANEWISE_UNARY(log10, log10, real_type)
LANEWISE_UNARY(log1p, log1p, real_type)
LANEWISE_UNARY(sin, sin, real_type)
LANEWISE_UNARY(cos, cos, real_type)
LANEWISE_UNARY(tan, tan, real_type)
LANEWISE_UNARY(asin, asin, real_type)
LANEWISE_UNARY(acos, acos, real_type)
LANEWISE_UNARY(atan, atan, real_type)
LANEWISE_UNARY(sinh, sinh, real_type)
LANEWISE_UNARY(cosh, cosh, real_type)
LANEWISE_UNARY(tanh, tanh, real_type)
LANEWISE_UNARY(asinh, asinh, real_type)
LANEWISE_UNARY(acosh, acosh, real_type)
LANEWISE_UNARY(atanh, atanh, real_type)
LANEWISE_UNARY(erf, erf, real_type)
LANEWISE_BINARY(pow, pow, real_type)
LANEWISE_BINARY(atan2, atan2, real_type)
LANEWISE_BINARY(hypot, hypot, real_type)

#undef LANEWISE_UNARY
#undef LANEWISE_BINARY

/// The hardware's approximations. They differ between devices, and may flush subnormals.
namespace fast {

/// The hardware's approximations of the functions with these names. They differ between devices.
inline F32 exp2(const F32& x) { return detail::apply_as<float32>(detail::Op::fast_exp2, x); }
inline F32 log2(const F32& x) { return detail::apply_as<float32>(detail::Op::fast_log2, x); }
inline F32 sin(const F32& x) { return detail::apply_as<float32>(detail::Op::fast_sin, x); }
inline F32 cos(const F32& x) { return detail::apply_as<float32>(detail::Op::fast_cos, x); }
inline F32 sqrt(const F32& x) { return detail::apply_as<float32>(detail::Op::fast_sqrt, x); }
/// 1 / sqrt(x).
inline F32 rsqrt(const F32& x) { return detail::apply_as<float32>(detail::Op::fast_rsqrt, x); }
/// `a / b`, e^x and the natural logarithm.
inline F32 divide(const F32& a, const F32& b) {
  return detail::apply_as<float32>(detail::Op::fast_div, a, b);
}
inline F32 exp(const F32& x) { return fast::exp2(x * 1.44269504f); }
inline F32 log(const F32& x) { return fast::log2(x) * 0.693147181f; }
/// `base` to the power `exponent`, for a positive base.
inline F32 pow(const F32& base, const F32& exponent) {
  return fast::exp2(exponent * fast::log2(base));
}

}  // namespace fast
}  // namespace lanewise
LANEWISE_EXPORT_END
