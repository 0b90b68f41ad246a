// Linear algebra on the last two axes of tensors. The other axes are a batch.
//
// Integers are computed as float64, and the 16-bit floats as float32. A matrix that cannot be
// solved or factored is a `KernelFault`, which gives its position in the flattened batch.
#pragma once

#include <variant>

#include "lanewise/linalg/results.hpp"
#include "lanewise/tensor/products.hpp"
#include "lanewise/tensor/reductions.hpp"

LANEWISE_EXPORT_BEGIN
namespace lanewise {
namespace linalg {

using lanewise::matmul;
using lanewise::matrix_transpose;
using lanewise::tensordot;
using lanewise::vecdot;
using lanewise::vector_norm;

/// The option that all decompositions have.
struct Options {
  /// Uses Lanewise's own kernels even where cuSOLVER or LAPACK can be loaded.
  bool portable = false;
};

// Decompositions.

/// The options of `cholesky`.
struct CholeskyOptions {
  bool upper = false;
  bool portable = false;
};
/// The lower L with `x` = L L^H, from the lower triangle; or the upper U with U^H U, from the
/// upper.
Tensor cholesky(const Tensor& x, const CholeskyOptions& options = {});

/// Whether Q has only as many columns as are needed, or is square.
enum class QrMode : std::uint8_t { reduced, complete };
/// The options of `qr`.
struct QrOptions {
  QrMode mode = QrMode::reduced;
  bool portable = false;
};
/// Q with orthonormal columns, and an upper triangle R whose diagonal is real and not negative.
QrResult<Tensor> qr(const Tensor& x, const QrOptions& options = {});

/// The eigenvalues, with or without their vectors, of the Hermitian matrix that has this lower
/// triangle. The values ascend.
EigResult<Tensor> eigh(const Tensor& x, const Options& options = {});
Tensor eigvalsh(const Tensor& x, const Options& options = {});
/// The same for any square matrix. The results are complex, and in no particular order.
EigResult<Tensor> eig(const Tensor& x, const Options& options = {});
Tensor eigvals(const Tensor& x, const Options& options = {});

/// The options of `svd`.
struct SvdOptions {
  /// Makes U and Vh square.
  bool full_matrices = true;
  bool portable = false;
};
/// The singular value decomposition, and its values alone. They descend.
SvdResult<Tensor> svd(const Tensor& x, const SvdOptions& options = {});
Tensor svdvals(const Tensor& x, const Options& options = {});

// Equations.

/// The `x` for which `a x` is `b`. `b` is one vector, or matrices whose batch broadcasts with that
/// of `a`.
Tensor solve(const Tensor& a, const Tensor& b, const Options& options = {});
/// The inverse.
Tensor inv(const Tensor& x, const Options& options = {});
/// The determinant. It neither overflows nor underflows on the way to the result.
Tensor det(const Tensor& x, const Options& options = {});

/// What `slogdet` gives.
struct SlogdetResult {
  Tensor sign, logabsdet;
};
/// The determinant's sign and the logarithm of its size: 0 and -inf for a singular matrix.
SlogdetResult slogdet(const Tensor& x, const Options& options = {});

/// `x` multiplied by itself `n` times. A negative power is one of the inverse.
Tensor matrix_power(const Tensor& x, std::int64_t n, const Options& options = {});

/// Which singular values count, for `matrix_rank`, `pinv` and `lstsq`.
struct RankOptions {
  /// Singular values up to this times the largest count as 0. It is a number, or a tensor that
  /// broadcasts to the batch. Without it: the longer side, times the type's epsilon.
  std::optional<detail::TensorOperand> rtol = {};
  bool portable = false;
};
/// How many singular values count, as int64.
Tensor matrix_rank(const Tensor& x, const RankOptions& options = {});
/// The pseudoinverse.
Tensor pinv(const Tensor& x, const RankOptions& options = {});

/// What `lstsq` gives.
struct LstsqResult {
  Tensor solution;
  Tensor residuals;  ///< The sum of the squared errors of each column, whatever the rank.
  Tensor rank, singular_values;
};
/// The shortest `x` among those that make `a x - b` shortest. `b` is as for `solve`.
/// It is computed in float64 where the device has that, and the default `rtol` is float64's.
LstsqResult lstsq(const Tensor& a, const Tensor& b, const RankOptions& options = {});

// Norms.

/// The root of the sum of the squares, and the sum of the singular values.
enum class Norm : std::uint8_t { frobenius, nuclear };
/// The order of a norm. For a matrix, a number is 1, 2 or infinity, or the negative of one.
using NormOrder = std::variant<Norm, double, int>;

/// The options of `matrix_norm`.
struct MatrixNormOptions {
  bool keepdims = false;
  NormOrder ord = Norm::frobenius;
  bool portable = false;
};
/// The norm of each matrix.
Tensor matrix_norm(const Tensor& x, const MatrixNormOptions& options = {});

/// The options of `norm`.
struct AnyNormOptions {
  std::optional<NormOrder> ord = {};
  Axes axis = {};
  bool keepdims = false;
};
/// NumPy's: that of vectors over one axis, and of matrices over two.
Tensor norm(const Tensor& x, const AnyNormOptions& options = {});

/// The options of `cond`. `p` is the order of the norm.
struct CondOptions {
  NormOrder p = 2;
  bool portable = false;
};
/// The norm times that of the inverse. It is infinite for a singular matrix.
Tensor cond(const Tensor& x, const CondOptions& options = {});

// Products and diagonals, of any element type.

/// The cross product along an axis of size 3, counted from the end. The others broadcast.
Tensor cross(const Tensor& a, const Tensor& b, int axis = -1);
/// The matrix of all the products of two vectors' elements.
Tensor outer(const Tensor& a, const Tensor& b);
/// A view of a diagonal. A positive offset is above the main one.
Tensor diagonal(const Tensor& x, std::int64_t offset = 0);

/// The options of `trace`.
struct TraceOptions {
  std::int64_t offset = 0;
  /// As for `sum`.
  std::optional<DType> dtype = {};
};
/// The sum of a diagonal.
Tensor trace(const Tensor& x, const TraceOptions& options = {});

}  // namespace linalg

/// Of real square matrices: the nearest rotation, whose determinant is 1, and a symmetric factor.
/// If `x` reflects, the least eigenvalue of that factor is negative.
PolarResult<Tensor> polar(const Tensor& x, const linalg::Options& options = {});

}  // namespace lanewise
LANEWISE_EXPORT_END
