// The decompositions of a kernel's `Mat`, with the conventions of those of tensors. A matrix holds
// floats, and has at most 8 rows and columns. One that cannot be solved or factored is a fault.
#pragma once

#include <vector>

#include "lanewise/lang/mat.hpp"
#include "lanewise/lang/value.hpp"
#include "lanewise/linalg/results.hpp"

LANEWISE_EXPORT_BEGIN
namespace lanewise {
namespace detail {

enum class Decomposition : std::uint8_t {
  cholesky,
  qr,
  complete_qr,
  eigh,
  svd,
  reduced_svd,
  polar,
  solve
};

inline constexpr int largest_decomposition = 8;

/// Entries by rows.
struct SmallMatrix {
  int rows, columns;
  std::vector<Value> entries;
};

/// All have one float type. Values come as a matrix of one row.
std::vector<SmallMatrix> record_decomposition(Decomposition kind,
                                              const std::vector<SmallMatrix>& operands,
                                              Location where);

template <class T, int R, int C>
SmallMatrix small_matrix(const Mat<T, R, C>& m) {
  static_assert(
      KernelScalar<T> && is_float(typing_of<T>.type) && R <= largest_decomposition &&
          C <= largest_decomposition,
      "lanewise: a decomposition takes a kernel's Mat of floats, with sides of at most 8. "
      "Fix: convert the matrix, or use a Tensor.");
  SmallMatrix small{R, C, {}};
  for (int k = 0; k < R * C; ++k) small.entries.emplace_back(m(k / C, k % C));
  return small;
}

template <class T, int R, int C>
Mat<T, R, C> mat_from(const SmallMatrix& small) {
  return make_mat<R, C>([&](int r, int c) { return T(small.entries[r * C + c].handle()); });
}

template <class T, int N>
Vec<T, N> vec_from(const SmallMatrix& small) {
  return make_vec<N>([&](int k) { return T(small.entries[k].handle()); });
}

}  // namespace detail

namespace linalg {

/// The lower factor, from the lower triangle.
template <class T, int N>
Mat<T, N, N> cholesky(const Mat<T, N, N>& m, detail::Location where = detail::Location::here()) {
  return detail::mat_from<T, N, N>(detail::record_decomposition(
      detail::Decomposition::cholesky, {detail::small_matrix(m)}, where)[0]);
}

/// The QR decomposition, in the reduced form.
template <class T, int R, int C, int K = (R < C ? R : C)>
QrResult<Mat<T, R, K>, Mat<T, K, C>> qr(const Mat<T, R, C>& m,
                                        detail::Location where = detail::Location::here()) {
  const auto found =
      detail::record_decomposition(detail::Decomposition::qr, {detail::small_matrix(m)}, where);
  return {detail::mat_from<T, R, K>(found[0]), detail::mat_from<T, K, C>(found[1])};
}

/// The rising eigenvalues, and the eigenvectors, of the symmetric matrix with this lower triangle.
template <class T, int N>
EigResult<Vec<T, N>, Mat<T, N, N>> eigh(const Mat<T, N, N>& m,
                                        detail::Location where = detail::Location::here()) {
  const auto found =
      detail::record_decomposition(detail::Decomposition::eigh, {detail::small_matrix(m)}, where);
  return {detail::vec_from<T, N>(found[0]), detail::mat_from<T, N, N>(found[1])};
}

/// The singular value decomposition, in which U and Vh are square.
template <class T, int R, int C, int K = (R < C ? R : C)>
SvdResult<Mat<T, R, R>, Vec<T, K>, Mat<T, C, C>> svd(
    const Mat<T, R, C>& m, detail::Location where = detail::Location::here()) {
  const auto found =
      detail::record_decomposition(detail::Decomposition::svd, {detail::small_matrix(m)}, where);
  return {detail::mat_from<T, R, R>(found[0]), detail::vec_from<T, K>(found[1]),
          detail::mat_from<T, C, C>(found[2])};
}

/// The `x` for which `a * x` is `b`.
template <class T, int N, int K>
Mat<T, N, K> solve(const Mat<T, N, N>& a, const Mat<T, N, K>& b,
                   detail::Location where = detail::Location::here()) {
  return detail::mat_from<T, N, K>(detail::record_decomposition(
      detail::Decomposition::solve, {detail::small_matrix(a), detail::small_matrix(b)}, where)[0]);
}

template <class T, int N>
Vec<T, N> solve(const Mat<T, N, N>& a, const Vec<T, N>& b,
                detail::Location where = detail::Location::here()) {
  const Mat<T, N, 1> x =
      solve(a, detail::make_mat<N, 1>([&](int r, int /*c*/) { return b[r]; }), where);
  return detail::make_vec<N>([&](int r) { return x(r, 0); });
}

}  // namespace linalg

/// The nearest rotation to a square matrix, and a symmetric factor.
template <class T, int R, int C>
PolarResult<Mat<T, R, C>> polar(const Mat<T, R, C>& m,
                                detail::Location where = detail::Location::here()) {
  static_assert(R == C, "lanewise: polar takes a square Mat. Fix: use lw::linalg::svd for others.");
  const auto found =
      detail::record_decomposition(detail::Decomposition::polar, {detail::small_matrix(m)}, where);
  return {detail::mat_from<T, R, C>(found[0]), detail::mat_from<T, R, C>(found[1])};
}

}  // namespace lanewise
LANEWISE_EXPORT_END
