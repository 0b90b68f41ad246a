// The rules of eigh, eig, svd and pinv.
//
// A vector's tangent has a term for each other value, divided by the gap between the two. Where a
// gap is lost in rounding the term is left out, and both vectors are marked as having no
// derivative. So whatever uses only the values, or only other vectors, still has its own.
#include <algorithm>

#include "lanewise/gradient/core.hpp"
#include "lanewise/tensor/dtypes.hpp"
#include "lanewise/tensor/indexing.hpp"
#include "linalg/derivatives/functions.hpp"
#include "linalg/derivatives/rule.hpp"
#include "linalg/team/entry.hpp"

namespace lanewise::detail::dense {
namespace {

/// The least gap that counts, for a row of values.
Tensor resolution_of(const Tensor& values) {
  return max(abs(values), {.axis = 2, .keepdims = true}) * (4 * finfo(values.dtype()).eps);
}

Tensor gaps_of(const Tensor& values) { return values - matrix_transpose(values); }

Tensor are_repeated(const Tensor& values) {
  const Tensor gaps = gaps_of(values);
  const Tensor is_tied = abs(gaps) <= resolution_of(values) && !diagonal_mask(gaps);
  return any(is_tied, {.axis = 1, .keepdims = true});
}

/// `x / divisor`, and 0 where the divisor is too small to count.
Tensor divided(const Tensor& x, const Tensor& divisor, const Tensor& resolution) {
  const Tensor counts = abs(divisor) > resolution;
  return where(counts, x / where(counts, divisor, 1), 0);
}

/// For each column: the imaginary multiple of it whose subtraction keeps its largest entry real.
Tensor phase_drift(const Tensor& vectors, const Tensor& tangent) {
  const Tensor rows = rows_of_largest(stop_gradient(real(vectors)));
  return make_complex(
      0, take_along_axis(imag(tangent), rows, 1) / take_along_axis(real(vectors), rows, 1));
}

Tensor with_zero_columns(const Tensor& x, std::int64_t columns) {
  if (columns_of(x) == columns) return x;
  return concat(
      {x, zeros({count_of(x), rows_of(x), columns - columns_of(x)}, x.dtype(), x.device())}, 2);
}

/// An SVD, as that of a matrix with no more columns than rows.
struct TallSvd {
  TallSvd(const Tensors& results, bool is_wide)
      : s(results[0]),
        u(is_wide ? adjoint(results[2]) : results[1]),
        v(is_wide ? results[1] : adjoint(results[2])) {}

  /// Those of s, u and v.
  Tensors tangents(const Tensor& change, const MatmulOptions& options) const {
    const Tensor thin = block(u, {}, {0, columns_of(s)}), resolution = resolution_of(s);
    const Tensor outer = matmul(change, v, options);
    const Tensor inner = matmul(adjoint(thin), outer, options);
    const Tensor shared = divided((inner + adjoint(inner)) * 0.5, gaps_of(s), resolution);
    const Tensor apart =
        divided((inner - adjoint(inner)) * 0.5, s + matrix_transpose(s), resolution);
    Tensor du = matmul(thin, shared + apart, options), dv = matmul(v, shared - apart, options);
    if (rows_of(u) > rows_of(v))
      du = du + divided(outer - matmul(thin, inner, options), s, resolution);
    if (is_complex(v.dtype())) {
      const Tensor drift = phase_drift(v, dv);
      du = du - thin * drift;
      dv = dv - v * drift;
    }
    // A singular value has a corner at 0, as `abs` has.
    return {where(s > 0, real(diagonal_row(inner)), 0), with_zero_columns(du, columns_of(u)), dv};
  }

  /// The columns of u, and of v, that are not unique.
  Tensors undefined() const {
    const Tensor is_repeated = are_repeated(s);
    const bool frees_u = rows_of(u) > rows_of(v) || is_complex(u.dtype());
    const Tensor in_u = frees_u ? is_repeated || s <= resolution_of(s) : is_repeated;
    return {!with_zero_columns(!in_u, columns_of(u)), is_repeated};
  }

  Tensor s, u, v;
};

}  // namespace

Tensors eigh_of(const Tensor& a, bool has_vectors, bool portable) {
  if (!has_derivative(a)) return factor_eigh(a, has_vectors, portable);
  const auto run = [=](const Tensors& in) { return factor_eigh(in[0], true, portable); };
  const auto push = [options = MatmulOptions{.portable = portable}](const Point& at,
                                                                    const Changes& d) {
    const Tensor &values = at.out[0], &v = at.out[1];
    const Tensor moved = matmul(hermitian_from_lower(d[0].value()), v, options);
    const Tensor inner = matmul(adjoint(v), moved, options);
    Tensor dv = matmul(v, divided(inner, gaps_of(values), resolution_of(values)), options);
    if (is_complex(v.dtype())) dv = dv - v * phase_drift(v, dv);
    return Tensors{sum(real(conjugated(v) * moved), {.axis = 1, .keepdims = true}), dv};
  };
  const auto undefined = [](const Point& at) { return Changes{{}, are_repeated(at.out[0])}; };
  return follow({.name = "eigh", .results = 2, .run = run, .push = push, .undefined = undefined},
                {a});
}

Tensors eig_of(const Tensor& a, bool has_vectors, bool portable) {
  if (!has_derivative(a)) return factor_eig(a, has_vectors, portable);
  const auto run = [=](const Tensors& in) { return factor_eig(in[0], true, portable); };
  const auto push = [options = MatmulOptions{.portable = portable}](const Point& at,
                                                                    const Changes& d) {
    const Tensor &values = at.out[0], &v = at.out[1];
    const Tensor inverse = inverse_of(v, options.portable, Failure::defective);
    const Tensor inner = matmul(inverse, matmul(d[0].value(), v, options), options);
    const Tensor free = matmul(v, divided(inner, gaps_of(values), resolution_of(values)), options);
    const Tensor stretch = sum(real(conj(v) * free), {.axis = 1, .keepdims = true});
    return Tensors{diagonal_row(inner), free - v * (stretch + phase_drift(v, free))};
  };
  const auto undefined = [=](const Point& at) {
    // A value's condition number is the length of its row of the inverse. Where that is huge, the
    // matrix is within rounding of one whose eigenvalue has an infinite slope.
    const Tensor inverse = inverse_of(stop_gradient(at.out[1]), portable, Failure::defective);
    const Tensor condition = matrix_transpose(vector_norm(inverse, {.axis = 2, .keepdims = true}));
    const Tensor is_defective = !(condition < 0.01 / finfo(inverse.dtype()).eps);
    return Changes{is_defective, is_defective || are_repeated(at.out[0])};
  };
  return follow({.name = "eig", .results = 2, .run = run, .push = push, .undefined = undefined},
                {a});
}

Tensors svd_of(const Tensor& a, Vectors vectors, bool portable) {
  if (!has_derivative(a)) return factor_svd(a, vectors, portable);
  const bool is_wide = rows_of(a) < columns_of(a);
  const auto run = [=](const Tensors& in) {
    return factor_svd(in[0], std::max(vectors, Vectors::reduced), portable);
  };
  const auto push = [=](const Point& at, const Changes& d) {
    const Tensors found =
        TallSvd(at.out, is_wide)
            .tangents(is_wide ? adjoint(d[0].value()) : d[0].value(), {.portable = portable});
    return Tensors{found[0], found[is_wide ? 2 : 1], adjoint(found[is_wide ? 1 : 2])};
  };
  const auto undefined = [=](const Point& at) {
    const Tensors found = TallSvd(at.out, is_wide).undefined();
    return Changes{{}, found[is_wide ? 1 : 0], matrix_transpose(found[is_wide ? 0 : 1])};
  };
  return follow({.name = "svd", .results = 3, .run = run, .push = push, .undefined = undefined},
                {a});
}

double default_tolerance(const Tensor& a) {
  return static_cast<double>(std::max(rows_of(a), columns_of(a))) * finfo(a.dtype()).eps;
}

Tensor are_significant(const Tensor& values, const Tensor& tolerance) {
  return values > block(values, {}, {0, 1}) * tolerance;
}

// Its derivative is that among the matrices of its own rank, which needs no gaps.
Tensor pseudoinverse_of(const Tensor& a, const Tensor& tolerance, bool portable) {
  const MatmulOptions options{.portable = portable};
  const double rounding = default_tolerance(a);
  const Tensor limit = stop_gradient(tolerance);
  // The second result is 1 for a matrix that has lost more than rounding errors.
  const auto run = [=](const Tensors& in) {
    const Tensors svd = factor_svd(in[0], Vectors::reduced, portable);
    const Tensor is_kept = are_significant(svd[0], limit);
    const Tensor is_lost = !is_kept && svd[0] > block(svd[0], {}, {0, 1}) * (4 * rounding);
    return Tensors{matmul(where(is_kept, adjoint(svd[2]) / svd[0], 0), adjoint(svd[1]), options),
                   astype(any(is_lost, {.axis = 2, .keepdims = true}), svd[0].dtype())};
  };
  const auto push = [=](const Point& at, const Changes& d) {
    const bool is_wide = rows_of(at.in[0]) < columns_of(at.in[0]);
    const auto tall = [&](const Tensor& x) { return is_wide ? adjoint(x) : x; };
    const auto times = [&](const Tensor& x, const Tensor& y) { return matmul(x, y, options); };
    const Tensor matrix = tall(at.in[0]), p = tall(at.out[0]), change = tall(d[0].value());
    // In this order, no product is larger than the matrix.
    const Tensor left = times(times(p, adjoint(p)), adjoint(change));
    const Tensor right = times(adjoint(change), adjoint(p));
    const Tensor square =
        right - times(times(p, matrix), right) - times(left, matrix) - times(p, change);
    return Tensors{tall(left + times(square, p)), zeros_like(at.out[1])};
  };
  const auto undefined = [](const Point& at) { return Changes{at.out[1] != 0, {}}; };
  return follow({"pinv", 2, run, push, {}, undefined, Failure::truncated_slope, true}, {a})[0];
}

}  // namespace lanewise::detail::dense
