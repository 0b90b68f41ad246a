// Complex arithmetic for transforms, and short transforms that are written out in full.
#pragma once

#include "lanewise/lang/complex.hpp"
#include "tensor/operands/kernels.hpp"

namespace lanewise::detail::fourier {

using Complex = ComplexValue;
using Complexes = std::vector<Complex>;

/// Unlike `*`, it has fused multiply-adds and no special cases.
inline Complex times(const Complex& a, const Complex& b) {
  return {fma(a.re, b.re, -(a.im * b.im)), fma(a.re, b.im, a.im * b.re)};
}
/// `a + i b` and `a - i b`.
inline Complex plus_i(const Complex& a, const Complex& b) { return {a.re - b.im, a.im + b.re}; }
inline Complex minus_i(const Complex& a, const Complex& b) { return {a.re + b.im, a.im - b.re}; }
/// `total + z * factor`.
inline Complex add_scaled(const Complex& total, const Complex& z, const Value& factor) {
  return {fma(z.re, factor, total.re), fma(z.im, factor, total.im)};
}

inline Complex zero_of(DType type) { return {cast(0, type), cast(0, type)}; }
/// A variable's new value.
inline void set(Complex& variable, const Complex& z) {
  variable.re = z.re;
  variable.im = z.im;
}
/// The number at `base + offset` of a real array. Accesses with one `base` share their address.
Complex read_complex(const AnyArray& array, const Value& base, int offset = 0);
void write_complex(const AnyArray& array, const Value& base, int offset, const Complex& z);

/// The forward transform.
Complexes butterfly(const Complexes& x);

}  // namespace lanewise::detail::fourier
