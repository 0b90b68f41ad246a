// Products of many complex numbers. Neighbours are multiplied in pairs, level by level, and each
// partial product is kept as a number near 1 and a count of large steps, so that none overflows.
#include "lanewise/tensor/elementwise.hpp"
#include "lanewise/tensor/manipulation.hpp"
#include "tensor/complex/complex.hpp"
#include "tensor/operands/operands.hpp"

namespace lanewise::detail::tensor {
namespace {

/// `value * step^steps`.
struct Scaled {
  static Scaled of(const Tensor& z) {
    const Tensor none = astype(abs(real(z)) < 0, position_type(16 * z.shape()[z.rank() - 1]));
    return Scaled{z, none}.near_one().near_one();
  }

  std::int64_t length() const { return value.shape()[value.rank() - 1]; }
  Scaled operator[](const Slice& part) const {
    return {value(ellipsis, part), steps(ellipsis, part)};
  }
  Scaled operator*(const Scaled& other) const {
    return Scaled{value * other.value, steps + other.steps}.near_one();
  }
  /// Three steps are past the whole range.
  Tensor plain() const {
    Tensor result = value;
    for (int k = 0; k < 3; ++k) result = result * factor(steps > k, steps < -k);
    return result;
  }

  Tensor value, steps;

 private:
  bool is_wide() const { return value.dtype() == complex128; }
  Tensor factor(const Tensor& up, const Tensor& down) const {
    if (is_wide()) return where(up, 0x1p512, where(down, 0x1p-512, 1.0));
    return where(up, 0x1p64F, where(down, 0x1p-64F, 1.0F));
  }
  Scaled near_one() const {
    const double limit = is_wide() ? 0x1p256 : 0x1p32;
    const ComplexParts parts = parts_of(value);
    const Tensor size = maximum(abs(parts.re), abs(parts.im));
    const Tensor is_large = size > limit, is_small = size < 1 / limit && size != 0;
    return {joined(parts.re * factor(is_small, is_large), parts.im * factor(is_small, is_large)),
            steps + astype(is_large, steps.dtype()) - astype(is_small, steps.dtype())};
  }
};

Scaled concat(const Scaled& a, const Scaled& b) {
  return {lanewise::concat({a.value, b.value}, -1), lanewise::concat({a.steps, b.steps}, -1)};
}

/// Stored, so that every level is the same kernel.
Scaled pair_products(const Scaled& x) {
  const std::int64_t even = x.length() / 2 * 2;
  const Scaled pairs = x[{0, even, 2}] * x[{1, even, 2}];
  eval(pairs.value, pairs.steps);
  return pairs;
}

Tensor interleaved(const Tensor& a, const Tensor& b) {
  Shape shape = a.shape();
  shape[shape.rank() - 1] *= 2;
  const Shape column{a.size(), 1};
  return reshape(lanewise::concat({reshape(a, column), reshape(b, column)}, 1), shape);
}

Scaled running_products(const Scaled& x) {
  if (x.length() == 1) return x;
  const Scaled odd = running_products(pair_products(x));
  const Scaled even = concat(x[{0, 1}], odd[{0, (x.length() - 1) / 2}] * x[{2, {}, 2}]);
  const Scaled paired = even[{0, odd.length()}];
  const Scaled all =
      concat({interleaved(paired.value, odd.value), interleaved(paired.steps, odd.steps)},
             even[{odd.length()}]);
  eval(all.value, all.steps);
  return all;
}

}  // namespace

Tensor complex_prod(const Tensor& z) {
  Scaled rest = Scaled::of(z);
  std::optional<Scaled> left_over;
  while (rest.length() > 1) {
    if (rest.length() % 2 == 1) left_over = left_over ? *left_over * rest[{-1}] : rest[{-1}];
    rest = pair_products(rest);
  }
  return (left_over ? rest * *left_over : rest).plain()(ellipsis, 0);
}

Tensor complex_cumulative_prod(const Tensor& z) { return running_products(Scaled::of(z)).plain(); }

}  // namespace lanewise::detail::tensor
