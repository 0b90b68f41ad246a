// eigh and svd by Jacobi's method. Its vectors are products of rotations or reflections, so they
// are orthogonal whatever the matrix, and every lane of a batch does the same steps.
#include "linalg/routines/reflections.hpp"
#include "linalg/routines/rotations.hpp"
#include "linalg/routines/routines.hpp"

namespace lanewise::detail::dense {
namespace {

using Source = std::function<Entry(const Index&, const Index&)>;

/// Fills the first `width` columns of `x` with entries near 1, and the rest with the identity. It
/// gives the scale. A matrix that is not finite is a fault, and becomes zeros.
Value load_scaled(Team& team, const Matrix& x, const Index& width, const Source& source) {
  const Value zero = constant(part_type(x.type), 0).re;
  team.each(x.rows, width, [&](const Index& i, const Index& j) { x.set(i, j, source(i, j)); });
  const Value largest = team.fold(Fold::most, zero, width, [&](const Index& j) {
    Value found = zero;
    team.loop(x.rows, [&](const Index& i) { found = max(found, magnitude(x(i, j))); });
    return found;
  });
  const Value is_finite = isfinite(largest);
  team.require(is_finite, Failure::not_finite);
  const Value scale = unit_scale(largest);
  team.each(x.rows, width, [&](const Index& i, const Index& j) {
    x.set(i, j, pick(is_finite, x(i, j) * scale, {zero}));
  });
  team.each(x.rows, {width, x.columns},
            [&](const Index& i, const Index& j) { x.set(i, j, delta(i + width, j, x.type)); });
  return scale;
}

/// Calls `round(number, mark)` until a whole sweep marks no pair's turn as one that matters.
template <class Round>
void sweep(Team& team, const Index& rows, const Round& round) {
  const Index pairs = half_of(rows);
  if (pairs.known() == 0) return;
  const Matrix marks = team.matrix(1, pairs, int32);
  Value is_done(bool_, false);
  team.each(pairs, [&](const Index& k) { marks.set(0, k, constant(int32, 0)); });
  for (const Value count : range(1, Value(int32, most_sweeps + 1))) {
    team.loop(round_count(rows), [&](const Index& number) {
      round(number, [&](const Index& k, const Turn& turn) {
        marks.set(0, k, pick(turn.matters, {count}, marks(0, k)));
      });
    });
    is_done = count != team.fold(Fold::most, Value(int32, 0), pairs,
                                 [&](const Index& k) { return marks(0, k).re; });
    if_(is_done, [] { break_(); });
  }
  team.require(is_done, Failure::not_converged);
}

/// Applies a round's turns to the rows.
void rotate_rows(Team& team, const Matrix& x, const Matrix& table, const Index& round) {
  team.by_rows(table.columns, [&](const Index& k, const Team::Across& across) {
    const Turn turn = Turn::load(table, k);
    const Pair pair = pair_in(round, k, x.rows);
    across(x.columns, [&](const Index& j) { turn.rotate_rows(x, pair, j); });
  });
}

/// The same, and to the columns of the square that `x` starts with. Shared memory limits its speed,
/// so each entry is read and written once.
void rotate_both(Team& team, const Matrix& x, const Matrix& table, const Index& round) {
  const Index n = x.rows, pairs = table.columns;
  team.by_rows(pairs, [&](const Index& k, const Team::Across& across) {
    const Turn turn = Turn::load(table, k);
    const Pair pair = pair_in(round, k, n);
    across(pairs, [&](const Index& l) {
      turn.rotate_block(x, pair, Turn::load(table, l), pair_in(round, l, n));
    });
    across({n, x.columns}, [&](const Index& j) { turn.rotate_rows(x, pair, j); });
    // Of an odd number of rows, the one with the round's number has no pair.
    across({pairs + pairs, n}, [&](const Index& /*only*/) {
      turn.rotate_rows(x, pair, round);
      turn.rotate_columns(x, pair, round);
    });
  });
}

/// Where each goes if they are sorted. Equal ones keep their order.
Matrix places_of(Team& team, const Matrix& values, bool descends) {
  const Matrix places = team.matrix(1, values.columns, int32);
  team.each(values.columns, [&](const Index& k) {
    Value place(int32, 0);
    const Value own = values(0, k).re;
    team.loop(values.columns, [&](const Index& other) {
      const Value its = values(0, other).re;
      const Value is_tied = (its == own) & (other.value() < k.value());
      place += cast((descends ? its > own : its < own) | is_tied, int32);
    });
    places.set(0, k, {place});
  });
  return places;
}

/// Makes the largest entry of each row of a complex `vectors` real and positive, by turning that
/// whole row of `x`.
void fix_phases(Team& team, const Matrix& x, const Matrix& vectors) {
  if (!is_complex(x.type)) return;
  team.each(x.rows, [&](const Index& i) {
    Entry largest = constant(x.type, 0);
    team.loop(vectors.columns, [&](const Index& j) {
      const Entry entry = vectors(i, j);
      largest = pick(modulus_squared(entry) > modulus_squared(largest), entry, largest);
    });
    const Entry turn = conjugate(phase_of(largest));
    team.loop(x.columns, [&](const Index& j) { x.set(i, j, x(i, j) * turn); });
  });
}

Value length_of_row(Team& team, const Matrix& x, const Index& i) {
  Value largest = constant(part_type(x.type), 0).re;
  Value squares = largest;
  team.loop(x.columns, [&](const Index& j) { largest = max(largest, magnitude(x(i, j))); });
  const Value scale = unit_scale(largest);
  team.loop(x.columns, [&](const Index& j) { squares += modulus_squared(x(i, j) * scale); });
  return sqrt(squares) / scale;
}

/// `a` has no more columns than rows. Rotations make the rows of its adjoint orthogonal. U then
/// comes from their QR decomposition, which also completes it where singular values are 0.
void svd_of_tall(Team& team, const Matrix& a, const std::vector<Matrix>& out,
                 const Settings& settings) {
  const Index m = a.rows, n = a.columns;
  const DType real = part_type(a.type);
  const Matrix x = team.matrix(n, settings.has_vectors ? m + n : m, a.type);
  const Matrix w = x.block(n, m);
  const Matrix table = team.matrix(4, half_of(n), a.type);
  const Value scale = load_scaled(team, x, m, a.adjoint().load);
  sweep(team, n, [&](const Index& round, const auto& mark) {
    team.sums(
        table.columns, m, {constant(real, 0), constant(real, 0), constant(a.type, 0)},
        [&](const Index& k, const Index& j, Entries& totals) {
          const Pair pair = pair_in(round, k, n);
          const Entry p = w(pair.p, j), q = w(pair.q, j);
          totals[0].re = plus_product(totals[0], p, conjugate(p)).re;
          totals[1].re = plus_product(totals[1], q, conjugate(q)).re;
          totals[2] = plus_product(totals[2], p, conjugate(q));
        },
        [&](const Index& k, const Entries& totals) {
          const Turn turn = turn_to_orthogonal(totals[0].re, totals[1].re, totals[2], m);
          turn.store(table, k);
          mark(k, turn);
        });
    rotate_rows(team, x, table, round);
  });

  const Matrix values = team.matrix(1, n, real);
  team.each(n, [&](const Index& k) { values.set(0, k, {length_of_row(team, w, k)}); });
  const Matrix places = places_of(team, values, true);
  team.each(n, [&](const Index& k) { out[0].set(0, places(0, k).re, values(0, k) / scale); });
  if (!settings.has_vectors) return;

  const Matrix &u = out[1], &vh = out[2];
  const Matrix vectors = x.block(n, {m, m + n});
  const Matrix sorted = team.matrix(m, n, a.type);
  const Matrix scratch = team.matrix(1, m, a.type);
  fix_phases(team, x, vectors);
  team.each(n, n,
            [&](const Index& k, const Index& j) { vh.set(places(0, k).re, j, vectors(k, j)); });
  team.each(n, m, [&](const Index& k, const Index& i) {
    sorted.set(i, places(0, k).re, conjugate(w(k, i)));
  });
  const Matrix q = settings.is_full ? team.matrix(m, m, a.type) : w.adjoint();
  const Matrix& taus = values;
  triangulate(team, sorted, taus, scratch);
  form_q(team, sorted, taus, q, scratch);
  team.each(m, q.columns, [&](const Index& i, const Index& k) {
    const Index within = least_of(k, n - 1);
    u.set(i, k, q(i, k) * phase_of(sorted(within, within)));
  });
}

}  // namespace

void eigh_routine(Team& team, const Work& work) {
  const Matrix& given = work.in[0];
  const Index n = given.rows;
  const Matrix x = team.matrix_for_rows(n, work.settings.has_vectors ? n + n : n, given.type);
  const Matrix a = x.block(n, n);
  const Matrix table = team.matrix(4, half_of(n), given.type);
  const Value scale = load_scaled(team, x, n, [&](const Index& i, const Index& j) {
    const Entry lower = given(if_less(i, j, j, i), least_of(i, j));
    return pick(i.value() == j.value(), {lower.re},
                pick(i.value() < j.value(), conjugate(lower), lower));
  });
  sweep(team, n, [&](const Index& round, const auto& mark) {
    team.each(table.columns, [&](const Index& k) {
      const Turn turn = turn_to_diagonal(a, pair_in(round, k, n));
      turn.store(table, k);
      mark(k, turn);
    });
    rotate_both(team, x, table, round);
  });

  const Matrix values = team.matrix(1, n, part_type(given.type));
  team.each(n, [&](const Index& k) { values.set(0, k, {a(k, k).re}); });
  const Matrix places = places_of(team, values, false);
  team.each(n, [&](const Index& k) { work.out[0].set(0, places(0, k).re, values(0, k) / scale); });
  if (!work.settings.has_vectors) return;
  const Matrix vectors = x.block(n, {n, n + n});
  fix_phases(team, vectors, vectors);
  team.each(n, n, [&](const Index& i, const Index& k) {
    work.out[1].set(i, places(0, k).re, conjugate(vectors(k, i)));
  });
}

void svd_routine(Team& team, const Work& work) {
  const auto& [in, out, settings, numbers, part] = work;
  if (!settings.is_wide) return svd_of_tall(team, in[0], out, settings);
  if (!settings.has_vectors) return svd_of_tall(team, in[0].adjoint(), out, settings);
  svd_of_tall(team, in[0].adjoint(), {out[0], out[2].adjoint(), out[1].adjoint()}, settings);
}

}  // namespace lanewise::detail::dense
