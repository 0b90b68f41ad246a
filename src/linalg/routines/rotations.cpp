#include "linalg/routines/rotations.hpp"
#include "lanewise/tensor/dtypes.hpp"

#include <cmath>

namespace lanewise::detail::dense {
namespace {

double small_angle(DType type) { return std::sqrt(finfo(type).eps) / 4; }

Turn turn_for(const Value& first, const Value& second, const Entry& across,
              const Value& is_wanted) {
  const Value gap = (second - first) * 0.5;
  const Value radius = hypot(gap, modulus(across));
  const Value divisor = gap + select(gap < 0, -radius, radius);
  const Entry tangent = pick(is_wanted, across / divisor, {gap.like(0)});
  const Value cosine = 1 / sqrt(1 + modulus_squared(tangent));
  const Entry sine = tangent * cosine;
  const Value shift = (tangent * conjugate(across)).re;
  // After a sweep of such small angles, only their products are left, which are rounding errors.
  const Value is_large = magnitude(tangent) > small_angle(gap.dtype());
  return {sine, modulus_squared(sine) / (1 + cosine), first - shift, second + shift,
          is_wanted & is_large};
}

std::pair<Entry, Entry> rotated(const Turn& turn, const Entry& p, const Entry& q) {
  return {p - plus_product(p * turn.versine, turn.sine, q),
          q - plus_product(q * turn.versine, -conjugate(turn.sine), p)};
}

}  // namespace

Index round_count(const Index& rows) { return half_of(rows + 1) + half_of(rows + 1) - 1; }

Pair pair_in(const Index& round, const Index& number, const Index& rows) {
  // An odd number of rows stand in a ring. The one that is left over meets the last row, if any.
  const Index ring = round_count(rows);
  const auto wrapped = [&](const Index& k) { return if_less(k, ring, k, k - ring); };
  const Index in_ring = half_of(ring);
  return {if_less(number, in_ring, wrapped(round + number + 1), round),
          if_less(number, in_ring, wrapped(round + ring - number - 1), ring)};
}

void Turn::store(const Matrix& table, const Index& column) const {
  table.set(0, column, sine);
  table.set(1, column, {versine});
  table.set(2, column, {first});
  table.set(3, column, {second});
}

Turn Turn::load(const Matrix& table, const Index& column) {
  return {table(0, column), table(1, column).re, table(2, column).re, table(3, column).re};
}

void Turn::rotate_rows(const Matrix& x, const Pair& rows, const Index& column) const {
  const auto [p, q] = rotated(*this, x(rows.p, column), x(rows.q, column));
  x.set(rows.p, column, p);
  x.set(rows.q, column, q);
}

void Turn::rotate_columns(const Matrix& a, const Pair& columns, const Index& row) const {
  const auto [p, q] = rotated(*this, conjugate(a(row, columns.p)), conjugate(a(row, columns.q)));
  const Value is_first = row.value() == columns.p.value(),
              is_second = row.value() == columns.q.value();
  a.set(row, columns.p, pick(is_first | is_second, {select(is_first, first, 0)}, conjugate(p)));
  a.set(row, columns.q, pick(is_first | is_second, {select(is_second, second, 0)}, conjugate(q)));
}

void Turn::rotate_block(const Matrix& a, const Pair& rows, const Turn& other,
                        const Pair& columns) const {
  const auto left = rotated(*this, a(rows.p, columns.p), a(rows.q, columns.p));
  const auto right = rotated(*this, a(rows.p, columns.q), a(rows.q, columns.q));
  const auto upper = rotated(other, conjugate(left.first), conjugate(right.first));
  const auto lower = rotated(other, conjugate(left.second), conjugate(right.second));
  const Value is_own = rows.p.value() == columns.p.value(), zero = first.like(0);
  a.set(rows.p, columns.p, pick(is_own, {first}, conjugate(upper.first)));
  a.set(rows.p, columns.q, pick(is_own, {zero}, conjugate(upper.second)));
  a.set(rows.q, columns.p, pick(is_own, {zero}, conjugate(lower.first)));
  a.set(rows.q, columns.q, pick(is_own, {second}, conjugate(lower.second)));
}

Turn turn_to_diagonal(const Matrix& a, const Pair& pair) {
  const double epsilon = finfo(a.type).eps;
  const Value first = a(pair.p, pair.p).re;
  const Value second = a(pair.q, pair.q).re;
  const Entry across = a(pair.p, pair.q);
  return turn_for(first, second, across,
                  magnitude(across) > max(sqrt(abs(first * second)), epsilon) * epsilon);
}

Turn turn_to_orthogonal(const Value& first, const Value& second, const Entry& across,
                        const Index& length) {
  const double epsilon = finfo(first.dtype()).eps;
  // A row far below the rounding error of the matrix is left alone. It might shrink for ever.
  const Value counts = min(first, second) > epsilon * epsilon * epsilon * epsilon;
  const Value lengths = sqrt(first) * sqrt(second), size = magnitude(across);
  const Value noise = (sqrt(cast(length.value(), first.dtype())) + 2) * epsilon;
  const double small = small_angle(size.dtype());
  // What is within the noise calls for no more sweeps. So it may not be cleared by a large angle,
  // which would bring back what other turns of this sweep have cleared.
  const Value is_worthwhile =
      (size > lengths * noise) |
      ((size > lengths * (epsilon / 2)) & (size < abs(second - first) * (small / 2)));
  Turn turn = turn_for(first, second, across, counts & is_worthwhile);
  turn.matters = turn.matters | (counts & (size > lengths * max(noise, small)));
  return turn;
}

}  // namespace lanewise::detail::dense
