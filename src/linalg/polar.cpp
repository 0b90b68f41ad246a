// The polar decomposition of tensors, and its derivatives.
//
// With A = R S, the tangent of R is R W, for the skew W with W S + S W = R^T dA - dA^T R. In the
// basis of S that divides by sums of its eigenvalues, where the rule of `svd` divides by their
// differences. So repeated values do no harm.
#include "lanewise/core/error.hpp"
#include "lanewise/gradient/core.hpp"
#include "lanewise/linalg/linalg.hpp"
#include "lanewise/tensor/dtypes.hpp"
#include "linalg/derivatives/functions.hpp"
#include "linalg/derivatives/rule.hpp"
#include "linalg/operand.hpp"

namespace lanewise {
namespace {

using namespace detail::dense;

/// Halves come first, so that no sum overflows.
Tensor symmetric_part(const Tensor& x) { return x * 0.5 + matrix_transpose(x) * 0.5; }
Tensor skew_part(const Tensor& x) { return x * 0.5 - matrix_transpose(x) * 0.5; }

/// For a row of eigenvalues, the pairs of two whose sum is lost in rounding.
Tensor are_opposite(const Tensor& values) {
  const Tensor sums = values + matrix_transpose(values);
  const Tensor largest = max(abs(values), {.axis = 2, .keepdims = true});
  return sums <= largest * (8 * finfo(values.dtype()).eps) && !diagonal_mask(sums);
}

/// The skew W for which W S + S W is the skew part of `side`. Its own derivatives are equations of
/// the same kind, so no order needs the tangents of eigenvectors.
Tensor spin_of(const Tensor& stretch, const Tensor& side, bool portable) {
  const auto times = [=](const Tensor& a, const Tensor& b) {
    return matmul(a, b, {.portable = portable});
  };
  const auto run = [=](const Tensors& in) {
    const Tensors found = factor_eigh(in[0], true, portable);
    const Tensor &values = found[0], &v = found[1];
    const Tensor inner = skew_part(times(adjoint(v), times(in[1], v)));
    const Tensor is_left_out = are_opposite(values) || diagonal_mask(inner);
    const Tensor spin = where(is_left_out, 0, inner / (values + matrix_transpose(values)));
    return Tensors{times(v, times(spin, adjoint(v)))};
  };
  const auto push = [=](const Point& at, const Changes& d) {
    Tensor change = d[1].value_or(zeros_like(at.out[0]));
    if (d[0]) change = change - times(at.out[0], symmetric_part(*d[0])) * 2;
    return Tensors{spin_of(at.in[0], change, portable)};
  };
  const auto pull = [=](const Point& at, const Changes& g) {
    const Tensor back = spin_of(at.in[0], g[0].value(), portable);
    return Tensors{symmetric_part(times(at.out[0], back)) * 2, back};
  };
  return follow({.name = "polar",
                 .results = 1,
                 .run = run,
                 .push = push,
                 .pull = pull,
                 .needs_operand = true},
                {stretch, side})[0];
}

Tensors polar_of(const Tensor& a, bool portable) {
  const auto times = [=](const Tensor& x, const Tensor& y) {
    return matmul(x, y, {.portable = portable});
  };
  const auto run = [=](const Tensors& in) {
    const Tensors svd = factor_svd(in[0], Vectors::reduced, portable);
    // A reflection is undone along the least singular value, where that costs least.
    const Tensor reflects = factor_determinant(times(svd[1], svd[2]), false, portable)[0] < 0;
    const Tensor is_last = diagonal_mask(in[0])(ellipsis, Slice{rows_of(in[0]) - 1, {}}, Slice{});
    const Tensor rotation = times(where(reflects && is_last, -svd[1], svd[1]), svd[2]);
    return Tensors{rotation, symmetric_part(times(adjoint(rotation), in[0]))};
  };
  const auto push = [=](const Point& at, const Changes& d) {
    const Tensor &rotation = at.out[0], &stretch = at.out[1];
    const Tensor inner = times(adjoint(rotation), d[0].value());
    const Tensor spin = spin_of(stretch, inner * 2, portable);
    return Tensors{times(rotation, spin), symmetric_part(inner - times(spin, stretch))};
  };
  const auto undefined = [=](const Point& at) {
    const Tensor values = eigh_of(stop_gradient(at.out[1]), false, portable)[0];
    const Tensor is_free = any(are_opposite(values), {.axis = {1, 2}, .keepdims = true});
    return Changes{is_free, is_free};
  };
  return follow({"polar", 2, run, push, {}, undefined, Failure::rotation_slope}, {a});
}

}  // namespace

PolarResult<Tensor> polar(const Tensor& x, const linalg::Options& options) {
  if (detail::is_complex(x.dtype())) {
    throw TypeError("polar is given complex matrices, and a rotation is real.",
                    "for the unitary factor, multiply U and Vh of linalg.svd.");
  }
  const Operand a("polar", x, true);
  if (x.size() == 0) return {a.identities(a.rows, a.rows), a.identities(a.rows, a.rows)};
  const Tensors found = polar_of(a.batch, options.portable);
  return {a.restored(found[0]), a.restored(found[1])};
}

}  // namespace lanewise
