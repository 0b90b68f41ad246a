// What goes before and after a decomposition of large matrices, ours or a vendor's, so that it has
// the range, the faults and the conventions that the routines have.
#pragma once

#include "linalg/batches.hpp"
#include "linalg/failure.hpp"

namespace lanewise::detail::dense {

/// Matrices times the powers of two that bring their largest entries near 1.
struct Scaled {
  /// With a name, one that is not finite is a fault of that function, and becomes zeros.
  explicit Scaled(const Tensor& a, const char* name = nullptr);

  Tensor scale, matrices;
};

/// L and U in one matrix, or its transpose, and the row that each step chose, counted from 1.
struct Lu {
  Tensor factors, pivots;
};
/// Sets what `factor_determinant` gives.
void set_determinant(const Lu& lu, const Tensors& results);
/// A fault of `factors` unless their diagonals can be divided by.
void require_diagonal(const char* name, const Tensor& factors, Failure failure);

/// For which matrices the results of eig have a residual that calls for a second try.
Tensor are_spoiled(const Scaled& a, const Tensor& values, const Tensor& vectors, bool portable);

// These give new, contiguous tensors.
Tensors with_positive_diagonal(const Tensor& q, const Tensor& r);
Tensor with_fixed_phases(const Tensor& vectors);
/// Gives the values, U and Vh.
Tensors svd_with_fixed_phases(const Tensor& values, const Tensor& u, const Tensor& v);

}  // namespace lanewise::detail::dense
