// The decompositions, without derivatives. Each chooses who does the work: a lane for each matrix,
// a group for each, the vendor's library, or the whole device.
//
// Their operands are batches of one type, float32 or wider, which have elements. Their results are
// new, contiguous batches. A list of values is a matrix of one row.
#pragma once

#include "linalg/batches.hpp"
#include "linalg/failure.hpp"

namespace lanewise::detail::dense {

/// How much of Q, or of U and Vh, is wanted.
enum class Vectors : std::uint8_t { none, reduced, full };

Tensor factor_cholesky(const Tensor& a, bool portable);
/// Without `b`, the inverse.
Tensor solve_system(const Tensor& a, const std::optional<Tensor>& b, Failure failure,
                    bool portable);
/// The determinant, or its sign and the logarithm of its size.
Tensors factor_determinant(const Tensor& a, bool as_logarithm, bool portable);
/// Q and R, whose diagonal is real and not negative.
Tensors factor_qr(const Tensor& a, Vectors vectors, bool portable);

// These give the values, and then the vectors if they are wanted. The largest entry of a complex
// vector is real and positive: in an SVD, of those on the shorter side, or of V if it is square.
Tensors factor_eigh(const Tensor& a, bool has_vectors, bool portable);
Tensors factor_svd(const Tensor& a, Vectors vectors, bool portable);
Tensors factor_eig(const Tensor& a, bool has_vectors, bool portable);

}  // namespace lanewise::detail::dense
