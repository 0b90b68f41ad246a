// Jacobi's rotations, which serve both eigh and svd.
//
// A sweep meets every pair of rows once. It is cut into rounds whose pairs share no row, as in a
// tournament, so a round's rotations can all be done at once.
#pragma once

#include "linalg/team/team.hpp"

namespace lanewise::detail::dense {

inline constexpr int most_sweeps = 60;

Index round_count(const Index& rows);

/// One of a round's `rows / 2` pairs.
struct Pair {
  Index p, q;
};
Pair pair_in(const Index& round, const Index& number, const Index& rows);

/// The matrix [[c, -s], [conj(s), c]]. It keeps 1 - c, which loses nothing for a small angle.
struct Rotation {
  void apply(const Matrix& x, const Pair& rows, const Index& column) const;

  Entry sine;
  Value versine;
};

/// What to do about the Hermitian matrix [[first, across], [conj(across), second]].
struct Turn {
  /// Stores it in a column of four rows, and loads those parts again.
  void store(const Matrix& table, const Index& column) const;
  static Rotation rotation_in(const Matrix& table, const Index& column);

  Rotation rotation;
  Value first, second;  // The diagonal afterwards.
  Value matters;        // Whether it calls for another sweep.
};

// The matrices of both have been scaled to entries near 1.

/// For a pair of a Hermitian matrix.
Turn turn_to_diagonal(const Matrix& a, const Pair& pair);
/// For the inner products of two rows of so many entries.
Turn turn_to_orthogonal(const Value& first, const Value& second, const Entry& across,
                        const Index& length);

/// Rotates one pair of columns in one row, after the rows were rotated. The pair's own entries are
/// set to what they are known to be.
void finish_turn(const Matrix& a, const Matrix& table, const Index& number, const Pair& pair,
                 const Index& row);

}  // namespace lanewise::detail::dense
