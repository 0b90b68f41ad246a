#include <algorithm>

#include "lanewise/linalg/linalg.hpp"
#include "linalg/derivatives/functions.hpp"
#include "linalg/operand.hpp"

namespace lanewise::linalg {
namespace {

using namespace detail::dense;
using detail::part_type;
using detail::promote;

EigResult<Tensor> eigen_decomposition(const char* name, const Tensor& x, bool is_hermitian,
                                      bool has_vectors, bool portable) {
  const Operand a(name, x, true);
  if (x.size() == 0) {
    const DType type = is_hermitian ? a.type : promote(a.type, complex64);
    return {a.filled({a.rows}, 0, is_hermitian ? part_type(type) : type),
            a.filled({a.rows, a.rows}, 0, type)};
  }
  const Tensors found = (is_hermitian ? eigh_of : eig_of)(a.batch, has_vectors, portable);
  return {a.restored(found[0], {a.rows}), has_vectors ? a.restored(found[1]) : Tensor()};
}

}  // namespace

Tensor cholesky(const Tensor& x, const CholeskyOptions& options) {
  const Operand a("cholesky", x, true);
  if (x.size() == 0) return a.identities(a.rows, a.rows);
  if (!options.upper) return a.restored(cholesky_of(a.batch, options.portable));
  return a.restored(
      contiguous(matrix_transpose(cholesky_of(matrix_transpose(a.batch), options.portable))));
}

QrResult<Tensor> qr(const Tensor& x, const QrOptions& options) {
  const Operand a("qr", x);
  const bool is_complete = options.mode == QrMode::complete;
  if (x.size() == 0) {
    const std::int64_t k = is_complete ? a.rows : std::min(a.rows, a.columns);
    return {a.identities(a.rows, k), a.filled({k, a.columns}, 0, a.type)};
  }
  const Tensors found =
      qr_of(a.batch, is_complete ? Vectors::full : Vectors::reduced, options.portable);
  return {a.restored(found[0]), a.restored(found[1])};
}

EigResult<Tensor> eigh(const Tensor& x, const Options& options) {
  return eigen_decomposition("eigh", x, true, true, options.portable);
}

Tensor eigvalsh(const Tensor& x, const Options& options) {
  return eigen_decomposition("eigvalsh", x, true, false, options.portable).eigenvalues;
}

EigResult<Tensor> eig(const Tensor& x, const Options& options) {
  return eigen_decomposition("eig", x, false, true, options.portable);
}

Tensor eigvals(const Tensor& x, const Options& options) {
  return eigen_decomposition("eigvals", x, false, false, options.portable).eigenvalues;
}

SvdResult<Tensor> svd(const Tensor& x, const SvdOptions& options) {
  const Operand a("svd", x);
  const std::int64_t k = std::min(a.rows, a.columns);
  if (x.size() == 0) {
    return {a.identities(a.rows, options.full_matrices ? a.rows : k),
            a.filled({k}, 0, part_type(a.type)),
            a.identities(options.full_matrices ? a.columns : k, a.columns)};
  }
  const Tensors found =
      svd_of(a.batch, options.full_matrices ? Vectors::full : Vectors::reduced, options.portable);
  return {a.restored(found[1]), a.restored(found[0], {k}), a.restored(found[2])};
}

Tensor svdvals(const Tensor& x, const Options& options) {
  const Operand a("svdvals", x);
  const std::int64_t k = std::min(a.rows, a.columns);
  if (x.size() == 0) return a.filled({k}, 0, part_type(a.type));
  return a.restored(svd_of(a.batch, Vectors::none, options.portable)[0], {k});
}

}  // namespace lanewise::linalg
