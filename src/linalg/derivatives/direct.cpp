// The rules of the decompositions that take a fixed number of steps.
#include "lanewise/linalg/linalg.hpp"
#include "linalg/derivatives/functions.hpp"
#include "linalg/derivatives/rule.hpp"

namespace lanewise::detail::dense {
namespace {

/// The lower triangle, with half of the diagonal.
Tensor half_lower(const Tensor& x) { return where(diagonal_mask(x), x * 0.5, tril(x)); }

/// The trace of `a^T b`.
Tensor paired(const Tensor& a, const Tensor& b) {
  return sum(a * b, {.axis = {1, 2}, .keepdims = true});
}

/// The products of a row's values without the one, or the two, at each position.
Tensor products_without_one(const Tensor& values) {
  const std::int64_t n = columns_of(values);
  const Tensor is_own = eye(n, n, {.dtype = bool_, .device = values.device()});
  return matrix_transpose(prod(where(is_own, 1, values), {.axis = 2, .keepdims = true}));
}

Tensor products_without_two(const Tensor& values) {
  const std::int64_t n = columns_of(values);
  const Tensor is_own = eye(n, n, {.dtype = bool_, .device = values.device()});
  const Tensor is_either = expand_dims(is_own, 0) || expand_dims(is_own, 1);
  return where(is_own, 0, prod(where(is_either, 1, expand_dims(values, 1)), {.axis = 3}));
}

/// The cofactors are the determinant's slopes. They exist for a singular matrix too, so they come
/// from the SVD, and not from the inverse.
struct Cofactors {
  Cofactors(const Tensor& a, bool its_portable)
      : svd(svd_of(a, Vectors::reduced, its_portable)),
        phase(determinant_of(product(svd[1], svd[2], its_portable), its_portable)),
        portable(its_portable) {}

  static Tensor product(const Tensor& a, const Tensor& b, bool portable) {
    return matmul(a, b, {.portable = portable});
  }

  Tensor value() const {
    return phase * conjugated(product(svd[1] * products_without_one(svd[0]), svd[2], portable));
  }

  Tensor tangent(const Tensor& change) const {
    const Tensor inner =
        product(product(adjoint(svd[1]), change, portable), adjoint(svd[2]), portable);
    const Tensor weights = products_without_two(svd[0]);
    const Tensor middle = where(diagonal_mask(inner),
                                sum(weights * diagonal_row(inner), {.axis = 2, .keepdims = true}),
                                -weights * matrix_transpose(inner));
    return phase *
           product(product(conjugated(svd[1]), middle, portable), conjugated(svd[2]), portable);
  }

  Tensors svd;
  Tensor phase;
  bool portable;
};

Tensor cofactors_of(const Tensor& a, bool portable) {
  if (rows_of(a) == 1) return ones_like(a);
  if (rows_of(a) == 2) return where(diagonal_mask(a), flip(a, {1, 2}), -flip(a, {1, 2}));
  if (rows_of(a) == 3) return linalg::cross(roll(a, {-1}, 1), roll(a, {-2}, 1));
  const Rule rule{
      .name = "det",
      .results = 1,
      .run = [=](const Tensors& in) { return Tensors{Cofactors(in[0], portable).value()}; },
      .push =
          [=](const Point& at, const Changes& d) {
            return Tensors{Cofactors(at.in[0], portable).tangent(d[0].value())};
          },
      .needs_operand = true};
  return follow(rule, {a})[0];
}

}  // namespace

Tensor cholesky_of(const Tensor& a, bool portable) {
  const auto push = [options = MatmulOptions{.portable = portable}](const Point& at,
                                                                    const Changes& d) {
    const Tensor inverse = inverse_of(at.out[0], options.portable);
    const Tensor inner = matmul(matmul(inverse, hermitian_from_lower(d[0].value()), options),
                                adjoint(inverse), options);
    return Tensors{matmul(at.out[0], half_lower(inner), options)};
  };
  const auto run = [=](const Tensors& in) { return Tensors{factor_cholesky(in[0], portable)}; };
  return follow({"cholesky", 1, run, push}, {a})[0];
}

Tensor solution_of(const Tensor& a, const Tensor& b, bool portable) {
  const MatmulOptions options{.portable = portable};
  const auto run = [=](const Tensors& in) {
    return Tensors{solve_system(in[0], in[1], Failure::singular, portable)};
  };
  const auto push = [=](const Point& at, const Changes& d) {
    Tensor side = d[1].value_or(zeros_like(at.out[0]));
    if (d[0]) side = side - matmul(*d[0], at.out[0], options);
    return Tensors{solution_of(at.in[0], side, portable)};
  };
  const auto pull = [=](const Point& at, const Changes& g) {
    const Tensor side = solution_of(adjoint(at.in[0]), g[0].value(), portable);
    return Tensors{matmul(-side, adjoint(at.out[0]), options), side};
  };
  return follow({.name = "solve",
                 .results = 1,
                 .run = run,
                 .push = push,
                 .pull = pull,
                 .needs_operand = true},
                {a, b})[0];
}

Tensor inverse_of(const Tensor& a, bool portable, Failure failure) {
  const auto run = [=](const Tensors& in) {
    return Tensors{solve_system(in[0], {}, failure, portable)};
  };
  const auto push = [options = MatmulOptions{.portable = portable}](const Point& at,
                                                                    const Changes& d) {
    return Tensors{-matmul(matmul(at.out[0], d[0].value(), options), at.out[0], options)};
  };
  return follow({"inv", 1, run, push}, {a})[0];
}

Tensor determinant_of(const Tensor& a, bool portable) {
  const auto run = [=](const Tensors& in) { return factor_determinant(in[0], false, portable); };
  const auto push = [=](const Point& at, const Changes& d) {
    return Tensors{paired(cofactors_of(at.in[0], portable), d[0].value())};
  };
  return follow({.name = "det", .results = 1, .run = run, .push = push, .needs_operand = true},
                {a})[0];
}

Tensors log_determinant_of(const Tensor& a, bool portable) {
  const auto run = [=](const Tensors& in) { return factor_determinant(in[0], true, portable); };
  const auto push = [=](const Point& at, const Changes& d) {
    const Tensor inverse = inverse_of(at.in[0], portable, Failure::singular_slope);
    const Tensor trace = paired(matrix_transpose(inverse), d[0].value());
    return Tensors{(trace - real(trace)) * at.out[0], real(trace)};
  };
  return follow({.name = "slogdet", .results = 2, .run = run, .push = push, .needs_operand = true},
                {a});
}

Tensors qr_of(const Tensor& a, Vectors vectors, bool portable) {
  const std::int64_t m = rows_of(a), count = std::min(m, columns_of(a));
  const std::int64_t extra = vectors == Vectors::full ? m - count : 0;
  const Slice first{0, count};
  const auto run = [=](const Tensors& in) { return factor_qr(in[0], vectors, portable); };
  const auto push = [=, options = MatmulOptions{.portable = portable}](const Point& at,
                                                                       const Changes& d) {
    const Tensor q = block(at.out[0], {}, first), r = block(at.out[1], first, {});
    const Tensor inverse = inverse_of(block(r, {}, first), portable, Failure::singular_slope);
    const Tensor outer = matmul(block(d[0].value(), {}, first), inverse, options);
    const Tensor inner = matmul(adjoint(q), outer, options);
    const Tensor spin = half_lower(inner) - adjoint(half_lower(inner));
    const Tensor dq = outer + matmul(q, spin - inner, options);
    const Tensor dr = triu(matmul(adjoint(q), d[0].value(), options) - matmul(spin, r, options));
    if (extra == 0) return Tensors{dq, dr};
    return Tensors{concat({dq, zeros_like(block(at.out[0], {}, {count}))}, 2),
                   concat({dr, zeros_like(block(at.out[1], {count}, {}))}, 1)};
  };
  const auto undefined = [=](const Point& at) {
    if (extra == 0) return Changes(2);
    return Changes{arange(0, m, 1, int32, at.out[0].device()) >= count, {}};
  };
  return follow({.name = "qr", .results = 2, .run = run, .push = push, .undefined = undefined},
                {a});
}

}  // namespace lanewise::detail::dense
