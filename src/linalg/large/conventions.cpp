#include "linalg/large/conventions.hpp"

#include "lanewise/tensor/dtypes.hpp"
#include "lanewise/tensor/indexing.hpp"
#include "linalg/routines/elimination.hpp"
#include "linalg/routines/schur.hpp"

namespace lanewise::detail::dense {
namespace {

Tensor part_sizes(const Tensor& x) {
  return is_complex(x.dtype()) ? maximum(abs(real(x)), abs(imag(x))) : abs(x);
}

/// A row of phases, with ones after it up to a width.
Tensor widened(const Tensor& phases, std::int64_t width) {
  if (columns_of(phases) == width) return phases;
  const Shape rest{count_of(phases), 1, width - columns_of(phases)};
  return concat({phases, ones(rest, phases.dtype(), phases.device())}, 2);
}

/// For each column, what makes its largest entry real and positive.
Tensor turns_for(const Tensor& vectors) {
  const Tensor rows = rows_of_largest(abs(vectors));
  return eval(conj(sign(take_along_axis(vectors, rows, 1))));
}

}  // namespace

Scaled::Scaled(const Tensor& a, const char* name)
    : scale(matrices_for(a, 1, 1, part_type(a.dtype()))) {
  const auto find_scale = [](Team& team, const Work& work) {
    const Value largest = work.in[0](0, 0).re;
    const Value is_refused = !isfinite(largest) & (work.settings.failure == Failure::not_finite);
    team.require(!is_refused, Failure::not_finite);
    work.out[0].set(0, 0, {select(is_refused, 0, unit_scale(largest))});
  };
  run_in_lanes({name != nullptr ? name : "scale",
                find_scale,
                {max(part_sizes(a), {.axis = {1, 2}, .keepdims = true})},
                {scale},
                name != nullptr ? Settings{.failure = Failure::not_finite} : Settings{}});
  matrices = where(scale != 0, a * scale, 0);
}

void set_determinant(const Lu& lu, const Tensors& results) {
  const auto finish = [](Team& team, const Work& work) {
    const Matrix& pivots = work.in[1];
    const Value exchanges =
        team.fold(Fold::sum, Value(int32, 0), pivots.columns,
                  [&](const Index& k) { return cast(pivots(0, k).re != k.value() + 1, int32); });
    multiply_pivots(team, work.in[0], (exchanges & 1) == 1, work.out);
  };
  run_in_groups({"det", finish, {lu.factors, lu.pivots}, results}, 128);
}

void require_diagonal(const char* name, const Tensor& factors, Failure failure) {
  const auto test = [](Team& team, const Work& work) {
    require_pivots(team, work.out[0], work.settings.failure);
  };
  run_in_groups({name, test, {}, {factors}, {.failure = failure}}, 256);
}

Tensor are_spoiled(const Scaled& a, const Tensor& values, const Tensor& vectors, bool portable) {
  const Tensor residual =
      matmul(a.matrices, vectors, {.portable = portable}) - vectors * (values * a.scale);
  const double limit =
      static_cast<double>(most_errors_per_row * rows_of(vectors)) * finfo(vectors.dtype()).eps;
  return eval(any(part_sizes(residual) > limit, {.axis = {1, 2}, .keepdims = true}));
}

Tensors with_positive_diagonal(const Tensor& q, const Tensor& r) {
  const Tensor diagonal = diagonal_row(r);
  const Tensor phases = eval(widened(where(diagonal == 0, 1, sign(diagonal)), columns_of(q)));
  const Tensor turned = triu(r * adjoint(phases));
  return {contiguous(q * phases), contiguous(where(diagonal_mask(r), real(turned), turned))};
}

Tensor with_fixed_phases(const Tensor& vectors) {
  return is_complex(vectors.dtype()) ? contiguous(vectors * turns_for(vectors))
                                     : row_major_copy(vectors);
}

Tensors svd_with_fixed_phases(const Tensor& values, const Tensor& u, const Tensor& v) {
  if (!is_complex(u.dtype())) return {values, row_major_copy(u), row_major_copy(adjoint(v))};
  const Tensor turns = turns_for(rows_of(u) < rows_of(v) ? u : v);
  return {values, contiguous(u * widened(turns, columns_of(u))),
          row_major_copy(adjoint(v * widened(turns, columns_of(v))))};
}

}  // namespace lanewise::detail::dense
