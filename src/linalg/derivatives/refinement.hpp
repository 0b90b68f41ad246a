// The slopes of eigh, svd and polar inside a kernel.
//
// The derivative of Jacobi's sweeps is not that of their limit: a diagonal matrix takes none at
// all. So they run on constants, and their results take the slopes of a *model*: two steps of
// Newton's method from those results (Ogita and Aishima's), which agrees with the true
// decomposition to the third order. Beyond that, and for what is not unique, the model has an
// infinite slope. A kernel that is not differentiated drops it all.
#pragma once

#include "linalg/team/matrix.hpp"

namespace lanewise::detail::dense {

// These change real matrices of a lane's variables, except for `a`.
void give_eigh_slopes(const Matrix& a, const Matrix& values, const Matrix& vectors);
/// `a` has no more columns than rows, and `u` and `v` are square.
void give_svd_slopes(const Matrix& a, const Matrix& u, const Matrix& values, const Matrix& v);
/// `rotation` is `u v^T`, and the last of the values has the sign of the determinant. Only the
/// last two change. Their model divides by sums of values, so it is smooth where they repeat.
void give_polar_slopes(const Matrix& a, const Matrix& u, const Matrix& values, const Matrix& v,
                       const Matrix& rotation, const Matrix& stretch);

}  // namespace lanewise::detail::dense
