#include "fft/kernels/butterflies.hpp"

#include <numeric>

#include "fft/roots.hpp"

namespace lanewise::detail::fourier {
namespace {

/// `z` times `exp(-2 pi i k / n)`.
Complex turned(const Complex& z, int k, int n) {
  if (k % n == 0) return z;
  if (4 * k == n) return {z.im, -z.re};
  if (2 * k == n) return {-z.re, -z.im};
  if (4 * k == 3 * n) return {-z.im, z.re};
  const std::complex<double> root = root_of_unity(k, n);
  return times(z, {z.re.like(root.real()), z.re.like(root.imag())});
}

/// Terms k and n - k share their sums, since their roots are conjugates.
Complexes odd_butterfly(const Complexes& x) {
  const int n = static_cast<int>(x.size());
  Complexes sums, differences, y = x;
  for (int r = 1; 2 * r < n; ++r) {
    sums.push_back(x[r] + x[n - r]);
    differences.push_back(x[r] - x[n - r]);
    set(y[0], y[0] + sums.back());
  }
  for (int k = 1; 2 * k < n; ++k) {
    Complex even = x[0], odd = x[0];
    for (int r = 1; 2 * r < n; ++r) {
      const std::complex<double> root = root_of_unity(r * k % n, n);
      const Value sine = even.re.like(root.imag());
      const Complex& difference = differences[r - 1];
      set(even, add_scaled(even, sums[r - 1], sine.like(root.real())));
      set(odd, r == 1 ? Complex{difference.re * sine, difference.im * sine}
                      : add_scaled(odd, difference, sine));
    }
    set(y[k], plus_i(even, odd));
    set(y[n - k], minus_i(even, odd));
  }
  return y;
}

/// Of a length a * b. If those have no common factor, Good's order of the indices needs no
/// twiddles.
Complexes composite_butterfly(const Complexes& x, int a, int b) {
  const int n = a * b;
  const bool is_coprime = std::gcd(a, b) == 1;
  std::vector<Complexes> columns, rows;
  for (int j = 0; j < b; ++j) {
    Complexes column;
    for (int i = 0; i < a; ++i) column.push_back(x[(i * b + j * (is_coprime ? a : 1)) % n]);
    columns.push_back(butterfly(column));
  }
  for (int k = 0; k < a; ++k) {
    Complexes row;
    for (int j = 0; j < b; ++j) row.push_back(turned(columns[j][k], is_coprime ? 0 : j * k, n));
    rows.push_back(butterfly(row));
  }
  Complexes y;
  for (int k = 0; k < n; ++k) y.push_back(rows[k % a][is_coprime ? k % b : k / a]);
  return y;
}

}  // namespace

Complex read_complex(const AnyArray& array, const Value& base, int offset) {
  const Value first = base * 2;
  const Value re = array[first + 2 * offset];
  return {re, array[first + (2 * offset + 1)]};
}

void write_complex(const AnyArray& array, const Value& base, int offset, const Complex& z) {
  const Value first = base * 2;
  array[first + 2 * offset] = z.re;
  array[first + (2 * offset + 1)] = z.im;
}

Complexes butterfly(const Complexes& x) {
  const int n = static_cast<int>(x.size());
  if (n == 1) return x;
  if (n == 2) return {x[0] + x[1], x[0] - x[1]};
  int prime = 2;
  while (n % prime != 0) ++prime;
  if (prime == n) return odd_butterfly(x);
  int power = prime;
  while (n % (power * prime) == 0) power *= prime;
  const int first = power != n ? power : n % 8 == 0 ? 4 : prime;
  return composite_butterfly(x, first, n / first);
}

}  // namespace lanewise::detail::fourier
