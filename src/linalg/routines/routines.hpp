// Each decomposition from start to end, for a matrix that one team holds.
#pragma once

#include "linalg/team/launch.hpp"

namespace lanewise::detail::dense {

// Each comment lists the inputs, and after a semicolon the outputs.

/// The lower triangle of A; L.
void cholesky_routine(Team& team, const Work& work);
/// A and B, or A alone for its inverse; X.
void solve_routine(Team& team, const Work& work);
/// A; the determinant, or its sign and the logarithm of its size.
void determinant_routine(Team& team, const Work& work);
/// A; Q and R.
void qr_routine(Team& team, const Work& work);
/// The lower triangle of A; the eigenvalues, and the vectors if they are wanted.
void eigh_routine(Team& team, const Work& work);
/// A; the singular values, and U and Vh if they are wanted.
void svd_routine(Team& team, const Work& work);
/// A; the eigenvalues, and the vectors if they are wanted.
void eig_routine(Team& team, const Work& work);

}  // namespace lanewise::detail::dense
