// Our own decompositions of matrices that are too large for a group's shared memory. They take many
// launches, each of which serves the whole batch. The host never waits for one.
#pragma once

#include "linalg/factor.hpp"
#include "linalg/large/conventions.hpp"

namespace lanewise::detail::dense {

/// Replaces `x` by the solution for the lower or upper triangle of `t`.
void solve_triangle(const Tensor& t, const Tensor& x, bool is_upper, bool is_unit, bool portable);
/// Overwrites `a`. Any columns beyond the square have only their rows exchanged.
Lu large_lu(const Tensor& a, bool portable);

// These are as in factor.hpp.
Tensor large_cholesky(const Tensor& a, bool portable);
Tensor large_solve(const char* name, const Tensor& a, const std::optional<Tensor>& b,
                   Failure failure, bool portable);
/// Without vectors, Q is left empty.
Tensors large_qr(const Tensor& a, Vectors vectors, bool portable);
Tensors large_eigh(const Tensor& a, bool has_vectors);
/// For no more columns than rows.
Tensors large_svd(const Tensor& a, Vectors vectors, bool portable);
Tensors large_eig(const Tensor& a, bool has_vectors, bool portable);

}  // namespace lanewise::detail::dense
