#include "linalg/routines/rotations.hpp"

namespace lanewise::detail::dense {
namespace {

Turn turn_for(const Value& first, const Value& second, const Entry& across, const Value& is_wanted,
              const Value& matters) {
  const Value gap = (second - first) * 0.5;
  const Value radius = hypot(gap, modulus(across));
  const Value divisor = gap + select(gap < 0, -radius, radius);
  const Entry tangent = pick(is_wanted, across / divisor, {gap.like(0)});
  const Value cosine = 1 / sqrt(1 + modulus_squared(tangent));
  const Entry sine = tangent * cosine;
  const Value shift = (tangent * conjugate(across)).re;
  return {{sine, modulus_squared(sine) / (1 + cosine)}, first - shift, second + shift, matters};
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

void Rotation::apply(const Matrix& x, const Pair& rows, const Index& column) const {
  const Entry p = x(rows.p, column);
  const Entry q = x(rows.q, column);
  x.set(rows.p, column, p - plus_product(p * versine, sine, q));
  x.set(rows.q, column, q - plus_product(q * versine, -conjugate(sine), p));
}

void Turn::store(const Matrix& table, const Index& column) const {
  table.set(0, column, rotation.sine);
  table.set(1, column, {rotation.versine});
  table.set(2, column, {first});
  table.set(3, column, {second});
}

Rotation Turn::rotation_in(const Matrix& table, const Index& column) {
  return {table(0, column), table(1, column).re};
}

Turn turn_to_diagonal(const Matrix& a, const Pair& pair) {
  const double epsilon = epsilon_of(a.type);
  const Value first = a(pair.p, pair.p).re;
  const Value second = a(pair.q, pair.q).re;
  const Entry across = a(pair.p, pair.q);
  const Value matters = magnitude(across) > max(sqrt(abs(first * second)), epsilon) * epsilon;
  return turn_for(first, second, across, matters, matters);
}

Turn turn_to_orthogonal(const Value& first, const Value& second, const Entry& across,
                        const Index& length) {
  const double epsilon = epsilon_of(first.dtype());
  // A row far below the rounding error of the matrix is left alone. It might shrink for ever.
  const Value counts = min(first, second) > epsilon * epsilon * epsilon * epsilon;
  const Value unit = sqrt(first) * sqrt(second) * epsilon;
  const Value noise = sqrt(cast(length.value(), first.dtype())) + 2;
  return turn_for(first, second, across, counts & (magnitude(across) > unit * 0.5),
                  counts & (magnitude(across) > unit * noise));
}

void finish_turn(const Matrix& a, const Matrix& table, const Index& number, const Pair& pair,
                 const Index& row) {
  const Value is_first = row.value() == pair.p.value();
  const Entry zero = constant(a.type, 0);
  if_(is_first | (row.value() == pair.q.value()), [&] {
    a.set(row, pair.p, pick(is_first, table(2, number), zero));
    a.set(row, pair.q, pick(is_first, zero, table(3, number)));
  }).else_([&] { Turn::rotation_in(table, number).apply(a.adjoint(), pair, row); });
}

}  // namespace lanewise::detail::dense
