// A number of a matrix inside a kernel. Whether it is real or complex is known while the kernel is
// recorded, so one algorithm serves both, and a real one pays nothing for that.
#pragma once

#include "lanewise/lang/language.hpp"

namespace lanewise::detail::dense {

struct Entry {
  Value re;
  Value im = {};  // Undeclared in a real number.

  bool is_complex() const { return im.is_declared(); }
};

/// Of any type, integers included.
Entry constant(DType type, double value);

Entry operator-(const Entry& a);
Entry operator+(const Entry& a, const Entry& b);
Entry operator-(const Entry& a, const Entry& b);
Entry operator*(const Entry& a, const Entry& b);
Entry operator*(const Entry& a, const Value& b);
Entry operator/(const Entry& a, const Value& b);
/// It neither overflows nor underflows on the way, and `a / a` is exactly 1.
Entry operator/(const Entry& a, const Entry& b);
/// `c + a * b`, fused.
Entry plus_product(const Entry& c, const Entry& a, const Entry& b);
Entry conjugate(const Entry& a);
Entry pick(const Value& condition, const Entry& if_true, const Entry& if_false);
/// The principal square root, which is complex. `a` is far from both ends of the type's range.
Entry complex_root(const Entry& a);

/// The larger of its parts' sizes: a cheap measure that cannot overflow.
Value magnitude(const Entry& a);
Value modulus(const Entry& a);
Value modulus_squared(const Entry& a);
/// `a / |a|`, and 1 for 0.
Entry phase_of(const Entry& a);

/// The exponent of a float, as an int32, kept to where it and its negative are normal.
Value exponent_of(const Value& x);
Value power_of_two(const Value& exponent, DType type);
/// `a * 2^exponent`, for any exponent.
Entry shifted(const Entry& a, const Value& exponent);
/// The power of two that brings `x` close to 1. Scaling by it is exact, and it has no slope.
Value unit_scale(const Value& x);

}  // namespace lanewise::detail::dense
