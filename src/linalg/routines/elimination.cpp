#include "linalg/routines/elimination.hpp"

#include <numbers>

#include "linalg/routines/routines.hpp"

namespace lanewise::detail::dense {
namespace {

/// The first row from `k` on with the largest entry in column `k`.
Index find_pivot(Team& team, const Matrix& a, const Index& k) {
  const auto size = [&](const Index& i) { return magnitude(a(i, k)); };
  if (!a.rows.known() && a.rows.most() != 0 && a.rows.most() <= 256) {
    // A group saves a fold if the row takes the place of the last bits, which choose no better.
    const Value best = team.fold(Fold::most, Value(int32, 0), {k, a.rows}, [&](const Index& i) {
      const Value own = size(i);
      const int bytes = size_of(own.dtype());
      const Value bits = cast(bit_cast(own, unsigned_of_size(bytes)) >> (8 * bytes - 32), int32);
      return max(bits & 0x7fffff00, select(own == 0, 0, 256)) | (255 - i.value());
    });
    return 255 - (best & 255);
  }
  const Value largest = team.fold(Fold::most, constant(part_type(a.type), 0).re, {k, a.rows}, size);
  const Value none = a.rows.value();
  const Value row = team.fold(Fold::least, none, {k, a.rows}, [&](const Index& i) {
    return select(size(i) == largest, i.value(), none);
  });
  return select(row == none, k.value(), row);  // The largest is NaN.
}

/// Subtracts multiples of row `k` of `x` from the later ones: for row `i`, `factors(i, k)` times.
void clear_below(Team& team, const Matrix& factors, const Index& k, const Matrix& x,
                 const Span& columns) {
  team.by_rows({k + 1, x.rows}, [&](const Index& i, const Team::Across& across) {
    const Entry factor = -factors(i, k);
    across(columns, [&](const Index& j) { x.set(i, j, plus_product(x(i, j), factor, x(k, j))); });
  });
}

}  // namespace

void eliminate(Team& team, const Matrix& a, const Index& steps,
               const std::function<void(const Index& step, const Index& row)>& exchanged) {
  team.loop(steps, [&](const Index& k) {
    const Index row = find_pivot(team, a, k);
    exchanged(k, row);
    team.each(a.columns, [&](const Index& j) {
      const Entry upper = a(k, j);
      const Entry lower = a(row, j);
      a.set(row, j, upper);
      a.set(k, j, lower);
    });
    const Entry pivot = a(k, k);
    const Entry divisor = pick(magnitude(pivot) == 0, constant(a.type, 1), pivot);
    team.each({k + 1, a.rows}, [&](const Index& i) { a.set(i, k, a(i, k) / divisor); });
    clear_below(team, a, k, a, {k + 1, a.columns});
  });
}

void substitute(Team& team, const Matrix& t, const Matrix& x, bool is_upper, bool is_unit) {
  if (is_upper) return substitute(team, t.flipped(true), x.flipped(false), false, is_unit);
  team.loop(x.rows, [&](const Index& k) {
    if (!is_unit) team.each(x.columns, [&](const Index& j) { x.set(k, j, x(k, j) / t(k, k)); });
    if (x.columns.most() != 1) return clear_below(team, t, k, x, x.columns);
    team.each({k + 1, x.rows},
              [&](const Index& i) { x.set(i, 0, plus_product(x(i, 0), -t(i, k), x(k, 0))); });
  });
}

void require_pivots(Team& team, const Matrix& lu, Failure failure) {
  // NaN or an infinity anywhere in the matrix reaches a pivot.
  team.each(lu.rows, [&](const Index& k) {
    const Value size = magnitude(lu(k, k));
    team.require((size != 0) & isfinite(size), failure);
  });
}

void multiply_pivots(Team& team, const Matrix& lu, const Value& is_odd,
                     const std::vector<Matrix>& out) {
  team.once([&] {
    // The exponent is kept apart, so that nothing overflows on the way.
    Entry product = pick(is_odd, constant(lu.type, -1), constant(lu.type, 1));
    Value exponent(int32, 0);
    const auto reduced = [&](const Entry& x) {
      exponent += exponent_of(magnitude(x));
      return x * unit_scale(magnitude(x));
    };
    team.loop(lu.rows, [&](const Index& k) { product = reduced(product * reduced(lu(k, k))); });
    const Value size = modulus(product);
    const Entry zero = constant(lu.type, 0);
    if (out.size() == 1) return out[0].set(0, 0, pick(size == 0, zero, shifted(product, exponent)));
    out[0].set(0, 0, pick(size == 0, zero, pick(isnan(size), product, phase_of(product))));
    out[1].set(0, 0, {fma(cast(exponent, size.dtype()), size.like(std::numbers::ln2), log(size))});
  });
}

void solve_routine(Team& team, const Work& work) {
  const Matrix &given = work.in[0], &result = work.out[0];
  const Index n = given.rows;
  const Matrix both = team.matrix(n, n + result.columns, given.type);
  const Matrix a = both.block(n, n), rest = both.block(n, {n, both.columns});
  const Matrix x{n, result.columns, a.type, rest.load, rest.store};
  team.copy(a, given);
  team.each(n, result.columns, [&](const Index& i, const Index& j) {
    x.set(i, j, work.in.size() == 2 ? work.in[1](i, j) : delta(i, j, a.type));
  });
  eliminate(team, both, n, [](const Index& /*step*/, const Index& /*row*/) {});
  require_pivots(team, a, work.settings.failure);
  substitute(team, a, x, true, false);
  team.copy(result, x);
}

void determinant_routine(Team& team, const Work& work) {
  const Matrix a = team.matrix(work.in[0].rows, work.in[0].rows, work.in[0].type);
  team.copy(a, work.in[0]);
  Value is_odd(bool_, false);
  eliminate(team, a, a.rows, [&](const Index& step, const Index& row) {
    is_odd = is_odd != (step.value() != row.value());
  });
  multiply_pivots(team, a, is_odd, work.out);
}

void cholesky_routine(Team& team, const Work& work) {
  const Index n = work.in[0].rows;
  const Matrix a = team.matrix(n, n, work.in[0].type);
  team.copy(a, work.in[0]);
  team.loop(n, [&](const Index& k) {
    const Value pivot = a(k, k).re;
    team.require((pivot > 0) & isfinite(pivot), Failure::not_definite);
    const Value root = sqrt(pivot);
    team.each({k + 1, n}, [&](const Index& i) { a.set(i, k, a(i, k) / root); });
    team.by_rows({k + 1, n}, [&](const Index& i, const Team::Across& across) {
      const Entry factor = -a(i, k);
      across({k + 1, i + 1}, [&](const Index& j) {
        a.set(i, j, plus_product(a(i, j), factor, conjugate(a(j, k))));
      });
    });
  });
  team.each(n, n, [&](const Index& i, const Index& j) {
    const Entry below = pick(j.value() < i.value(), a(i, j), constant(a.type, 0));
    work.out[0].set(i, j, pick(j.value() == i.value(), {sqrt(a(i, i).re)}, below));
  });
}

}  // namespace lanewise::detail::dense
