// The stages of eig after the QR algorithm. All their results are complex.
#pragma once

#include "linalg/routines/schur.hpp"

namespace lanewise::detail::dense {

/// A fault unless `iterate` has converged.
void read_eigenvalues(Team& team, const Schur& schur, const Matrix& values);

/// Rotates the blocks of 2 x 2 into triangles. `t` gets the upper triangle that is left, and
/// `basis` the transformation to it. `scratch` has three rows.
void split_blocks(Team& team, const Schur& schur, const Matrix& t, const Matrix& basis,
                  const Matrix& scratch);

/// Sets these columns of `x` to the eigenvectors of an upper triangle.
void find_triangle_vectors(Team& team, const Matrix& t, const Matrix& x, const Span& columns);

/// Undoes the balancing of one column. It gets the length 1, and its largest entry becomes real and
/// positive. `is_real` drops the imaginary parts.
void normalize_vector(Team& team, const Schur& schur, const Matrix& vectors, const Index& k,
                      const Value& is_real);

}  // namespace lanewise::detail::dense
