#include "linalg/routines/schur.hpp"

#include <array>

#include "lanewise/tensor/dtypes.hpp"
#include "linalg/routines/reflections.hpp"

namespace lanewise::detail::dense {
namespace {

constexpr int exponent_of_zero = -(1 << 20);
constexpr int most_balancing_sweeps = 24;

/// Of an entry, as the shifts so far leave it.
Value balanced_exponent(const Matrix& a, const Schur& schur, const Index& i, const Index& j) {
  const Value size = magnitude(a(i, j));
  const Value change = schur.note(Schur::shift, j) - schur.note(Schur::shift, i);
  return select(size == 0, exponent_of_zero, exponent_of(size) + change);
}

Value largest_exponent(Team& team, const Matrix& a, const Schur& schur) {
  return team.fold(Fold::most, Value(int32, exponent_of_zero), a.rows, [&](const Index& j) {
    Value found(int32, exponent_of_zero);
    team.loop(a.rows,
              [&](const Index& i) { found = max(found, balanced_exponent(a, schur, i, j)); });
    return found;
  });
}

/// Finds shifts that make each row about as large as its column, and gives the largest exponent.
/// They can cost the vectors accuracy, so they are kept only if they shrink the matrix much.
Value balance(Team& team, const Matrix& a, const Schur& schur, const Value& may_balance) {
  const Matrix& notes = schur.notes;
  team.each(a.rows, [&](const Index& i) { notes.set(Schur::shift, i, constant(int32, 0)); });
  const Value before = largest_exponent(team, a, schur);
  for ([[maybe_unused]] const Value sweep : range(Value(int32, most_balancing_sweeps))) {
    const Value change = team.fold(Fold::most, Value(int32, 0), a.rows, [&](const Index& i) {
      Value row(int32, exponent_of_zero), column(int32, exponent_of_zero);
      team.loop(a.rows, [&](const Index& j) {
        row = max(row, balanced_exponent(a, schur, i, j));
        column = max(column, balanced_exponent(a, schur, j, i));
      });
      // All rows move at once, so each goes half of its way.
      const Value step = select(min(row, column) == exponent_of_zero, 0, (row - column) / 4);
      notes.set(Schur::next_shift, i, {schur.note(Schur::shift, i) + step});
      return abs(step);
    });
    if_(change == 0, [] { break_(); });
    team.each(a.rows,
              [&](const Index& i) { notes.set(Schur::shift, i, notes(Schur::next_shift, i)); });
  }
  const Value after = largest_exponent(team, a, schur);
  const Value pays = may_balance & (after < before - 4);
  team.each(a.rows, [&](const Index& i) {
    notes.set(Schur::shift, i, {select(pays, schur.note(Schur::shift, i), 0)});
  });
  return select(pays, after, before);
}

using Three = std::array<Entry, 3>;

/// The first column of (H - one shift)(H - the other), for the rows from `low` through `high`.
Three first_column(const Matrix& h, const Index& low, const Index& high, const Value& stalled) {
  // The shifts are `middle` plus and minus i times the root of `spread`.
  const Entry nearer = BlockValues(h, high - 1).second;
  Entry middle = is_complex(h.type) ? nearer : Entry{nearer.re};
  Value spread = is_complex(h.type) ? nearer.re.like(0) : nearer.im * nearer.im;
  if_((stalled > 0) & (stalled % 10 == 0), [&] {
    // Such as a permutation needs, on which the usual shifts make no progress.
    const Value size = magnitude(h(high, high - 1)) + magnitude(h(high - 1, high - 2));
    middle = h(high, high) + Entry{size * 0.75};
    spread = size * size * 0.4375;
  });
  const Entry first = h(low, low) - middle;
  const Entry below = h(low + 1, low);
  return {first * first + Entry{spread} + h(low, low + 1) * below,
          below * (first + (h(low + 1, low + 1) - middle)), below * h(low + 2, low + 1)};
}

/// One step: makes a bulge at the top of the rows from `low` through `high`, and chases it out.
void chase(Team& team, const Schur& schur, const Index& low, const Index& high,
           const Value& stalled) {
  const Matrix& h = schur.h;
  const Entry zero = constant(h.type, 0);
  Three x = first_column(h, low, high, stalled);
  team.loop({low, high}, [&](const Index& k) {
    const Value is_inside = k.value() > low.value();
    const Value has_third = k.value() + 2 <= high.value();
    const Index third = least_of(k + 2, high);
    if_(is_inside,
        [&] { x = {h(k, k - 1), h(k + 1, k - 1), pick(has_third, h(third, k - 1), zero)}; });
    const Value scale = unit_scale(max(max(magnitude(x[0]), magnitude(x[1])), magnitude(x[2])));
    const Three y{x[0] * scale, x[1] * scale, x[2] * scale};
    const Reflection reflection(
        y[0], sqrt(modulus_squared(y[0]) + modulus_squared(y[1]) + modulus_squared(y[2])));
    const Entry v1 = y[1] * reflection.factor, v2 = y[2] * reflection.factor;
    const auto apply = [&](const Matrix& target, const Index& j) {
      const Three old{target(k, j), target(k + 1, j), target(third, j)};
      const Entry change =
          plus_product(plus_product(old[0], conjugate(v1), old[1]), conjugate(v2), old[2]) *
          -reflection.tau;
      // Without a third row, the second overwrites this.
      target.set(third, j, plus_product(old[2], v2, change));
      target.set(k + 1, j, plus_product(old[1], v1, change));
      target.set(k, j, old[0] + change);
    };
    team.sync();
    team.each({k, schur.z ? h.columns : high + 1}, [&](const Index& j) {
      apply(h, j);
      if_(is_inside & (j.value() == k.value()), [&] {
        h.set(third, k - 1, zero);
        h.set(k + 1, k - 1, zero);
        h.set(k, k - 1, reflection.image / scale);
      });
    });
    const Index past = least_of(k + 3, high) + 1;
    if (!schur.z) return team.each({low, past}, [&](const Index& i) { apply(h.adjoint(), i); });
    team.each(h.rows, [&](const Index& i) {
      if_(i.value() < past.value(), [&] { apply(h.adjoint(), i); });
      apply(schur.z->adjoint(), i);
    });
  });
}

}  // namespace

BlockValues::BlockValues(const Matrix& h, const Index& k) {
  const Three given{(h(k, k) - h(k + 1, k + 1)) * constant(part_type(h.type), 0.5), h(k, k + 1),
                    h(k + 1, k)};
  const Value scale =
      unit_scale(max(max(magnitude(given[0]), magnitude(given[1])), magnitude(given[2])));
  const Entry half_gap = given[0] * scale;
  const Entry across = (given[1] * scale) * (given[2] * scale);
  const Entry root = complex_root(half_gap * half_gap + across);
  const Entry sum = half_gap + pick((half_gap * conjugate(root)).re < 0, -root, root);
  const Entry last = h(k + 1, k + 1);
  lead = sum / scale;
  first = last + lead;
  second = last - pick(magnitude(sum) == 0, sum, across / sum) / scale;
  if (!is_complex(h.type)) second = pick(root.im != 0, conjugate(first), {second.re});
}

void start_schur(Team& team, const Matrix& a, const Schur& schur, const Value& may_balance) {
  const Value zero = constant(part_type(a.type), 0).re;
  const Value is_finite = isfinite(team.fold(Fold::most, zero, a.rows, [&](const Index& j) {
    Value found = zero;
    team.loop(a.rows, [&](const Index& i) { found = max(found, magnitude(a(i, j))); });
    return found;
  }));
  team.require(is_finite, Failure::not_finite);
  const Value exponent = balance(team, a, schur, may_balance);
  team.each(a.rows, a.rows, [&](const Index& i, const Index& j) {
    const Value change = schur.note(Schur::shift, j) - schur.note(Schur::shift, i) - exponent;
    schur.h.set(i, j, pick(is_finite, shifted(a(i, j), change), {zero}));
    if (schur.z) schur.z->set(i, j, delta(i, j, a.type));
  });
  team.once([&] {
    schur.notes.set(Schur::exponent, 0, {exponent});
    schur.notes.set(Schur::last_row, 0, {(a.rows - 1).value()});
    schur.notes.set(Schur::stalled, 0, constant(int32, 0));
  });
}

void reduce_to_hessenberg(Team& team, const Schur& schur, const Span& columns,
                          const Matrix& scratch) {
  const Matrix& h = schur.h;
  team.loop(columns, [&](const Index& k) {
    const Span rest{k + 1, h.rows};
    const Matrix v = h.block(rest, {k, k + 1});
    const Value tau = make_reflection(team, v);
    reflect(team, v, tau, h.block(rest, rest), scratch);
    reflect(team, v, tau, h.block(h.rows, rest).adjoint(), scratch);
    if (schur.z) reflect(team, v, tau, schur.z->block(h.rows, rest).adjoint(), scratch);
    team.each({1, v.rows}, [&](const Index& i) { v.set(i, 0, constant(h.type, 0)); });
  });
}

void iterate(Team& team, const Schur& schur, const Index& steps) {
  const Matrix& h = schur.h;
  if (h.rows.known() && h.rows.most() < 3) return;
  const double epsilon = finfo(h.type).eps;
  Value high = schur.note(Schur::last_row);
  Value stalled = schur.note(Schur::stalled);
  for ([[maybe_unused]] const Value step : range(steps.value())) {
    if_(high < 2, [] { break_(); });
    // An entry is dropped if it is small beside its neighbours, or in the end beside the matrix.
    const Value least = select(stalled > 15, 1, constant(part_type(h.type), epsilon).re);
    const Value low = team.fold(Fold::most, Value(int32, 0), {1, high + 1}, [&](const Index& k) {
      const Value near = max(magnitude(h(k - 1, k - 1)) + magnitude(h(k, k)), least);
      return select(magnitude(h(k, k - 1)) <= near * epsilon, k.value(), 0);
    });
    team.once([&] { if_(low > 0, [&] { h.set(low, low - 1, constant(h.type, 0)); }); });
    if_(low >= high - 1, [&] {
      high = low - 1;
      stalled = 0;
    }).else_([&] {
      chase(team, schur, low, high, stalled);
      stalled += 1;
    });
  }
  team.sync();
  team.once([&] {
    schur.notes.set(Schur::last_row, 0, {high});
    schur.notes.set(Schur::stalled, 0, {stalled});
  });
}

}  // namespace lanewise::detail::dense
