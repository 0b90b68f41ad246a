#include "linalg/routines/reflections.hpp"

#include "linalg/routines/routines.hpp"

namespace lanewise::detail::dense {

// It reflects even a vector that lies on the axis already. So it is smooth there, and the
// derivative of these very steps is right.
Reflection::Reflection(const Entry& first, const Value& length) {
  const Entry phase = phase_of(first);
  const Value size = (first * conjugate(phase)).re;
  const Value is_zero = length == 0;
  const Value divisor = select(is_zero, length.like(1), length);
  tau = select(is_zero, length, 1 + size / divisor);
  factor = conjugate(phase) / (size + divisor);
  image = -phase * length;
}

Value make_reflection(Team& team, const Matrix& column) {
  const Entry first = column(0, 0);
  const Value zero = first.re.like(0);
  const Value scale = unit_scale(team.fold(
      Fold::most, zero, column.rows, [&](const Index& i) { return magnitude(column(i, 0)); }));
  const Value squares = team.fold(Fold::sum, zero, column.rows, [&](const Index& i) {
    return modulus_squared(column(i, 0) * scale);
  });
  const Reflection reflection(first * scale, sqrt(squares));
  team.each(column.rows, [&](const Index& i) {
    column.set(
        i, 0,
        pick(i.value() == 0, reflection.image / scale, column(i, 0) * scale * reflection.factor));
  });
  return reflection.tau;
}

void reflect(Team& team, const Matrix& v, const Value& tau, const Matrix& target,
             const Matrix& scratch) {
  team.sums(
      target.columns, {1, target.rows}, {constant(target.type, 0)},
      [&](const Index& j, const Index& i, Entries& totals) {
        totals[0] = plus_product(totals[0], conjugate(v(i, 0)), target(i, j));
      },
      [&](const Index& j, const Entries& totals) {
        const Entry change = (totals[0] + target(0, j)) * -tau;
        scratch.set(0, j, change);
        target.set(0, j, target(0, j) + change);
      });
  team.by_rows({1, target.rows}, [&](const Index& i, const Team::Across& across) {
    const Entry factor = v(i, 0);
    across(target.columns, [&](const Index& j) {
      target.set(i, j, plus_product(target(i, j), factor, scratch(0, j)));
    });
  });
}

void triangulate(Team& team, const Matrix& a, const Matrix& taus, const Matrix& scratch) {
  team.loop(taus.columns, [&](const Index& k) {
    const Matrix column = a.block({k, a.rows}, {k, k + 1});
    const Value tau = make_reflection(team, column);
    team.once([&] { taus.set(0, k, {tau}); });
    reflect(team, column, tau, a.block({k, a.rows}, {k + 1, a.columns}), scratch);
  });
}

void form_q(Team& team, const Matrix& a, const Matrix& taus, const Matrix& q,
            const Matrix& scratch) {
  team.each(q.rows, q.columns,
            [&](const Index& i, const Index& j) { q.set(i, j, delta(i, j, q.type)); });
  team.loop(taus.columns, [&](const Index& step) {
    const Index k = taus.columns - 1 - step;
    reflect(team, a.block({k, a.rows}, {k, k + 1}), taus(0, k).re,
            q.block({k, q.rows}, {k, q.columns}), scratch);
  });
}

void qr_routine(Team& team, const Work& work) {
  const Matrix &given = work.in[0], &q_out = work.out[0], &r_out = work.out[1];
  const DType type = given.type;
  const Index count = least_of(given.rows, given.columns);
  const Matrix a = team.matrix(given.rows, given.columns, type);
  const Matrix q = team.matrix(given.rows, q_out.columns, type);
  const Matrix taus = team.matrix(1, count, part_type(type));
  const Matrix scratch = team.matrix(1, given.rows + given.columns, type);
  team.copy(a, given);
  triangulate(team, a, taus, scratch);
  form_q(team, a, taus, q, scratch);
  // The phases of R's diagonal move into Q.
  const auto phase = [&](const Index& k) {
    const Index within = least_of(k, count - 1);
    return pick(k.value() < count.value(), phase_of(a(within, within)), constant(type, 1));
  };
  team.each(q.rows, q.columns,
            [&](const Index& i, const Index& j) { q_out.set(i, j, q(i, j) * phase(j)); });
  team.each(r_out.rows, r_out.columns, [&](const Index& i, const Index& j) {
    const Entry entry = a(i, j) * conjugate(phase(i));
    r_out.set(i, j,
              pick(i.value() > j.value(), constant(type, 0),
                   pick(i.value() == j.value(), {entry.re}, entry)));
  });
}

}  // namespace lanewise::detail::dense
