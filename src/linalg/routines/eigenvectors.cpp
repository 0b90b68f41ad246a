#include "linalg/routines/eigenvectors.hpp"

#include "lanewise/tensor/dtypes.hpp"
#include "linalg/routines/routines.hpp"

namespace lanewise::detail::dense {
namespace {

/// Where a row is in a block of 2 x 2.
struct Membership {
  Membership(const Matrix& h, const Index& k)
      : before(if_less(0, k, k - 1, k)),
        after(least_of(k + 1, h.rows - 1)),
        is_second((k.value() > 0) & (magnitude(h(k, before)) != 0)),
        is_first((k.value() < after.value()) & (magnitude(h(after, k)) != 0)),
        partner(select(is_first, after.value(), select(is_second, before.value(), k.value()))) {}

  Index before, after;
  Value is_second, is_first;
  Index partner;
};

/// A row's eigenvalue, and its column of the rotation: in its own row and in its partner's.
struct Split {
  Entry value, own, other;
};

Split split_at(const Matrix& h, const Index& k) {
  const DType type = promote(h.type, complex64);
  Split split{constant(type, 0) + h(k, k), constant(type, 1), constant(type, 0)};
  if (h.rows.known() == 1) return split;
  const Membership row(h, k);
  if_(row.is_first | row.is_second, [&] {
    const Index top = least_of(k, row.partner);
    const BlockValues block(h, top);
    const Entry below = h(top + 1, top);
    const Value scale = unit_scale(max(magnitude(block.lead), magnitude(below)));
    const Entry upper = block.lead * scale, lower = below * scale;
    const Value length = sqrt(modulus_squared(upper) + modulus_squared(lower));
    split = {pick(row.is_first, block.first, block.second),
             pick(row.is_first, upper, conjugate(upper)) / length,
             constant(type, 0) + pick(row.is_first, lower, -conjugate(lower)) / length};
  });
  return split;
}

/// Whether balancing has left the residual large.
Value is_spoiled(Team& team, const Matrix& a, const Schur& schur, const Matrix& values,
                 const Matrix& vectors) {
  const Value zero = constant(part_type(a.type), 0).re;
  const auto largest = [&](const std::function<Value(const Index&, const Index&)>& size) {
    return team.fold(Fold::most, zero, a.rows, [&](const Index& k) {
      Value found = zero;
      team.loop(a.rows, [&](const Index& i) { found = max(found, size(i, k)); });
      return found;
    });
  };
  Value result(bool_, false);
  const Value shift = team.fold(Fold::most, Value(int32, 0), a.rows,
                                [&](const Index& i) { return abs(schur.note(Schur::shift, i)); });
  if_(shift != 0, [&] {
    const Value scale =
        unit_scale(largest([&](const Index& i, const Index& j) { return magnitude(a(i, j)); }));
    const Value residual = largest([&](const Index& i, const Index& k) {
      Entry sum = vectors(i, k) * (values(0, k) * -scale);
      team.loop(a.rows,
                [&](const Index& j) { sum = plus_product(sum, a(i, j) * scale, vectors(j, k)); });
      return magnitude(sum);
    });
    result = !(residual <=
               cast(a.rows.value(), zero.dtype()) * (most_errors_per_row * finfo(a.type).eps));
  });
  return result;
}

}  // namespace

void read_eigenvalues(Team& team, const Schur& schur, const Matrix& values) {
  team.require(schur.note(Schur::last_row) < 2, Failure::not_converged);
  team.each(values.columns, [&](const Index& k) {
    values.set(0, k, shifted(split_at(schur.h, k).value, schur.note(Schur::exponent)));
  });
}

void split_blocks(Team& team, const Schur& schur, const Matrix& t, const Matrix& basis,
                  const Matrix& scratch) {
  const Matrix& h = schur.h;
  team.each(h.rows, [&](const Index& k) {
    const Split split = split_at(h, k);
    scratch.set(0, k, split.value);
    scratch.set(1, k, split.own);
    scratch.set(2, k, split.other);
    schur.notes.set(Schur::next_shift, k, {Membership(h, k).partner.value()});
  });
  const auto partner = [&](const Index& k) { return Index(schur.note(Schur::next_shift, k)); };
  const auto rotated = [&](const Matrix& x, const Index& i, const Index& j) {
    return plus_product(x(i, j) * scratch(1, j), x(i, partner(j)), scratch(2, j));
  };
  team.each(h.rows, h.rows, [&](const Index& i, const Index& j) {
    const Entry entry = plus_product(conjugate(scratch(1, i)) * rotated(h, i, j),
                                     conjugate(scratch(2, i)), rotated(h, partner(i), j));
    t.set(i, j, pick(i.value() == j.value(), scratch(0, i), entry));
    basis.set(i, j, rotated(schur.z.value(), i, j));
  });
}

void find_triangle_vectors(Team& team, const Matrix& t, const Matrix& x, const Span& columns) {
  const double epsilon = finfo(t.type).eps;
  team.each(x.rows, columns,
            [&](const Index& i, const Index& k) { x.set(i, k, delta(i, k, x.type)); });
  team.loop({1, columns.end}, [&](const Index& step) {
    const Index i = columns.end - 1 - step;
    const Span later{if_less(i, columns.begin, columns.begin, i + 1), columns.end};
    team.sums(
        later, {i + 1, columns.end}, {constant(x.type, 0)},
        [&](const Index& k, const Index& j, Entries& totals) {
          totals[0] = plus_product(totals[0], t(i, j), x(j, k));
        },
        [&](const Index& k, const Entries& totals) {
          // Equal eigenvalues count as a rounding error apart.
          const Value least = max(magnitude(t(k, k)), epsilon) * epsilon;
          const Entry exact = t(k, k) - t(i, i);
          const Entry gap = pick(magnitude(exact) < least, {least}, exact);
          Entry sum = totals[0];
          if_(magnitude(sum) > magnitude(gap) * 0x1p20, [&] {
            // Or else a run of close eigenvalues would overflow.
            const Value shrink = magnitude(gap) / magnitude(sum);
            team.loop({i + 1, k + 1}, [&](const Index& j) { x.set(j, k, x(j, k) * shrink); });
            sum = sum * shrink;
          });
          x.set(i, k, sum / gap);
        });
  });
}

void normalize_vector(Team& team, const Schur& schur, const Matrix& vectors, const Index& k,
                      const Value& is_real) {
  Value top(int32, -(1 << 20));
  team.loop(vectors.rows, [&](const Index& i) {
    const Value size = magnitude(vectors(i, k));
    top = select(size == 0, top, max(top, exponent_of(size) + schur.note(Schur::shift, i)));
  });
  Entry largest = constant(vectors.type, 0);
  team.loop(vectors.rows, [&](const Index& i) {
    const Entry entry = shifted(vectors(i, k), schur.note(Schur::shift, i) - top);
    vectors.set(i, k, entry);
    largest = pick(modulus_squared(entry) > modulus_squared(largest), entry, largest);
  });
  const Entry turn = conjugate(phase_of(largest));
  Value squares = largest.re.like(0);
  team.loop(vectors.rows, [&](const Index& i) {
    const Entry turned = vectors(i, k) * turn;
    const Entry entry = pick(is_real, {turned.re}, turned);
    vectors.set(i, k, entry);
    squares += modulus_squared(entry);
  });
  const Value length = sqrt(squares);
  team.loop(vectors.rows, [&](const Index& i) { vectors.set(i, k, vectors(i, k) / length); });
}

void eig_routine(Team& team, const Work& work) {
  const Matrix& a = work.in[0];
  const Index n = a.rows;
  const DType type = promote(a.type, complex64);
  const Schur schur{
      team.matrix(n, n, a.type), team.matrix(int{Schur::note_count}, n, int32),
      work.settings.has_vectors ? std::optional(team.matrix(n, n, a.type)) : std::nullopt};
  const Matrix row = team.matrix(1, n, a.type);
  const auto find_values = [&](const Value& may_balance) {
    start_schur(team, a, schur, may_balance);
    reduce_to_hessenberg(team, schur, n - 2, row);
    iterate(team, schur, n.value() * most_steps_per_row + 100);
    read_eigenvalues(team, schur, work.out[0]);
  };
  if (!work.settings.has_vectors) return find_values(Value(bool_, true));

  const Matrix t = team.matrix(n, n, type), basis = team.matrix(n, n, type);
  const Matrix x = team.matrix(n, n, type), scratch = team.matrix(3, n, type);
  const Matrix& vectors = t;
  // The second try has no balancing, so it is the last.
  Value is_first(bool_, true), goes_on(bool_, true);
  while_(
      [&] { return goes_on; },
      [&] {
        find_values(is_first);
        split_blocks(team, schur, t, basis, scratch);
        find_triangle_vectors(team, t, x, n);
        team.each(n, n, [&](const Index& i, const Index& k) {
          Entry sum = constant(type, 0);
          team.loop(k + 1, [&](const Index& j) { sum = plus_product(sum, basis(i, j), x(j, k)); });
          vectors.set(i, k, sum);
        });
        team.each(n, [&](const Index& k) {
          normalize_vector(team, schur, vectors, k, (scratch(0, k).im == 0) & !is_complex(a.type));
        });
        goes_on = is_spoiled(team, a, schur, work.out[0], vectors) & is_first;
        is_first = false;
      });
  team.copy(work.out[1], vectors);
}

}  // namespace lanewise::detail::dense
