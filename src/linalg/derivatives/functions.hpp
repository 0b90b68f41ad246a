// The decompositions of factor.hpp, with derivatives, and a few more that need rules of their own.
#pragma once

#include "linalg/factor.hpp"

namespace lanewise::detail::dense {

Tensor cholesky_of(const Tensor& a, bool portable);
Tensor solution_of(const Tensor& a, const Tensor& b, bool portable);
Tensor inverse_of(const Tensor& a, bool portable, Failure failure = Failure::singular);
Tensor determinant_of(const Tensor& a, bool portable);
Tensors log_determinant_of(const Tensor& a, bool portable);
Tensors qr_of(const Tensor& a, Vectors vectors, bool portable);

// These may give the vectors even if they are not wanted.
Tensors eigh_of(const Tensor& a, bool has_vectors, bool portable);
Tensors svd_of(const Tensor& a, Vectors vectors, bool portable);
Tensors eig_of(const Tensor& a, bool has_vectors, bool portable);

/// The relative size below which a singular value of `a` is taken for a rounding error.
double default_tolerance(const Tensor& a);
/// Which singular values exceed `tolerance` times the largest.
Tensor are_significant(const Tensor& values, const Tensor& tolerance);
Tensor pseudoinverse_of(const Tensor& a, const Tensor& tolerance, bool portable);

}  // namespace lanewise::detail::dense
