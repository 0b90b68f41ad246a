#include "linalg/team/entry.hpp"

#include "lanewise/derive/in_kernels.hpp"

namespace lanewise::detail::dense {
namespace {

int fraction_bits(DType type) { return type == float64 ? 52 : 23; }
int bias_of(DType type) { return type == float64 ? 1023 : 127; }

Value imaginary(const Entry& a) { return a.is_complex() ? a.im : a.re.like(0); }

}  // namespace

Entry constant(DType type, double value) {
  if (!is_complex(type)) return {cast(Number(value), type)};
  return {cast(Number(value), part_type(type)), Value(part_type(type), 0)};
}

Entry operator-(const Entry& a) { return a.is_complex() ? Entry{-a.re, -a.im} : Entry{-a.re}; }

Entry operator+(const Entry& a, const Entry& b) {
  if (a.is_complex() && b.is_complex()) return {a.re + b.re, a.im + b.im};
  return {a.re + b.re, a.is_complex() ? a.im : b.im};
}

Entry operator-(const Entry& a, const Entry& b) { return a + -b; }

Entry operator*(const Entry& a, const Entry& b) {
  if (!b.is_complex()) return a * b.re;
  if (!a.is_complex()) return b * a.re;
  return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

Entry operator*(const Entry& a, const Value& b) {
  return a.is_complex() ? Entry{a.re * b, a.im * b} : Entry{a.re * b};
}

Entry operator/(const Entry& a, const Value& b) {
  return a.is_complex() ? Entry{a.re / b, a.im / b} : Entry{a.re / b};
}

Entry operator/(const Entry& a, const Entry& b) {
  if (!b.is_complex()) return a / b.re;
  const Value scale = unit_scale(magnitude(b));
  const Entry divisor = b * scale;
  return (a * scale) * conjugate(divisor) / (divisor * conjugate(divisor)).re;
}

Entry plus_product(const Entry& c, const Entry& a, const Entry& b) {
  if (!a.is_complex() && !b.is_complex()) return {fma(a.re, b.re, c.re), c.im};
  if (!a.is_complex()) return plus_product(c, b, a);
  Entry partly{fma(a.re, b.re, c.re), fma(a.im, b.re, imaginary(c))};
  if (!b.is_complex()) return partly;
  return {fma(-a.im, b.im, partly.re), fma(a.re, b.im, partly.im)};
}

Entry conjugate(const Entry& a) { return a.is_complex() ? Entry{a.re, -a.im} : a; }

Entry pick(const Value& condition, const Entry& if_true, const Entry& if_false) {
  const Value re = select(condition, if_true.re, if_false.re);
  if (!if_true.is_complex() && !if_false.is_complex()) return {re};
  return {re, select(condition, imaginary(if_true), imaginary(if_false))};
}

Entry complex_root(const Entry& a) {
  const Value larger = sqrt((modulus(a) + abs(a.re)) * 0.5);
  const Value im = imaginary(a);
  const Value lesser = select(larger == 0, larger, abs(im) / (larger + larger));
  const Value size = select(a.re < 0, larger, lesser);
  return {select(a.re < 0, lesser, larger), select(im < 0, -size, size)};
}

Value magnitude(const Entry& a) { return a.is_complex() ? max(abs(a.re), abs(a.im)) : abs(a.re); }
Value modulus(const Entry& a) { return a.is_complex() ? hypot(a.re, a.im) : abs(a.re); }
Value modulus_squared(const Entry& a) {
  return a.is_complex() ? fma(a.re, a.re, a.im * a.im) : a.re * a.re;
}

Entry phase_of(const Entry& a) {
  const Value one = a.re.like(1);
  if (!a.is_complex()) return {select(a.re < 0, -one, one)};
  const Entry near_one = a * unit_scale(magnitude(a));
  const Value size = sqrt(modulus_squared(near_one));
  return pick(size == 0, {one}, near_one / size);
}

Value exponent_of(const Value& x) {
  const DType type = x.dtype();
  const Value bits = bit_cast(stop_gradient(x), unsigned_of_size(size_of(type)));
  const Value field = cast(bits >> fraction_bits(type), int32) & (2 * bias_of(type) + 1);
  return clamp(field - bias_of(type), 1 - bias_of(type), bias_of(type) - 1);
}

Value power_of_two(const Value& exponent, DType type) {
  const Value field = cast(exponent + bias_of(type), unsigned_of_size(size_of(type)));
  return bit_cast(field << fraction_bits(type), type);
}

Entry shifted(const Entry& a, const Value& exponent) {
  const DType type = a.re.dtype();
  const int most = 2 * (bias_of(type) - 1);
  const Value whole = clamp(exponent, -most, most);
  const Value half = whole >> 1;
  return a * power_of_two(half, type) * power_of_two(whole - half, type);
}

Value unit_scale(const Value& x) { return power_of_two(-exponent_of(x), x.dtype()); }

}  // namespace lanewise::detail::dense
