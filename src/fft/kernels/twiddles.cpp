#include "fft/kernels/twiddles.hpp"

#include <numbers>

namespace lanewise::detail::fourier {
namespace {

/// The terms of Taylor's series of the sine or the cosine after the first, over `x * x`. `power` is
/// that of the second term. They are enough for an eighth of a turn.
Value series(const Value& square, int power) {
  std::vector<double> terms{power == 2 ? -1.0 / 2 : -1.0 / 6};
  for (power += 2; power <= (square.dtype() == float64 ? 17 : 10); power += 2)
    terms.push_back(-terms.back() / (power * (power - 1)));
  Value total = square.like(terms.back());
  for (auto term = terms.rbegin() + 1; term != terms.rend(); ++term)
    total = fma(total, square, square.like(*term));
  return total;
}

}  // namespace

// Whole quarter turns are taken off in integers, whose products may wrap.
Complex Period::root(const Value& k) const {
  const DType type = unit.dtype();
  const Value quarters =
      cast(fma(cast(k, type), unit * unit.like(8 / std::numbers::pi), unit.like(0.5)), int32);
  const Value x = cast(k * 4 - cast(quarters, k.dtype()) * length, type) * unit;
  const Value square = x * x;
  const Value sine = fma(series(square, 3), square * x, x);
  const Value cosine = fma(series(square, 2), square, x.like(1));
  const Value is_odd = (quarters & 1) != 0;
  const Value re = select(is_odd, sine, cosine);
  const Value im = select(is_odd, cosine, sine);
  return {select(((quarters + 1) & 2) != 0, -re, re), select((quarters & 2) != 0, im, -im)};
}

Complexes Period::roots(const Value& first, const Value& step, int count) const {
  Complexes all;
  for (int k = 0; k < std::min(count, direct_roots); ++k) all.push_back(root(first + step * k));
  for (int far = direct_roots; far < count; far += direct_roots) {
    const Complex turn = root(step * far);
    for (int k = 0; k < std::min(count - far, direct_roots); ++k)
      all.push_back(times(all[k], turn));
  }
  return all;
}

}  // namespace lanewise::detail::fourier
