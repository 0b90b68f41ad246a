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

/// The rotation [[c, -s], [conj(s), c]] that makes a Hermitian matrix of 2 x 2 diagonal.
struct Turn {
  /// All but `matters` go to a column of four rows.
  void store(const Matrix& table, const Index& column) const;
  static Turn load(const Matrix& table, const Index& column);

  void rotate_rows(const Matrix& x, const Pair& rows, const Index& column) const;
  /// In one row, after `rotate_rows`. The pair's own entries become what they are known to be.
  void rotate_columns(const Matrix& a, const Pair& columns, const Index& row) const;
  /// Both at once, for the four entries where its rows meet the columns of another turn.
  void rotate_block(const Matrix& a, const Pair& rows, const Turn& other,
                    const Pair& columns) const;

  Entry sine;
  Value versine;        // 1 - c, which loses nothing for a small angle.
  Value first, second;  // The diagonal afterwards.
  Value matters = {};   // Whether it calls for another sweep.
};

// The matrices of both have been scaled to entries near 1.

/// For a pair of a Hermitian matrix.
Turn turn_to_diagonal(const Matrix& a, const Pair& pair);
/// For the inner products of two rows of so many entries.
Turn turn_to_orthogonal(const Value& first, const Value& second, const Entry& across,
                        const Index& length);

}  // namespace lanewise::detail::dense
