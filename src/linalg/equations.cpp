#include <algorithm>

#include "core/report.hpp"
#include "lanewise/gradient/core.hpp"
#include "lanewise/linalg/linalg.hpp"
#include "lanewise/tensor/dtypes.hpp"
#include "linalg/derivatives/functions.hpp"
#include "linalg/derivatives/rule.hpp"
#include "linalg/operand.hpp"
#include "tensor/operands/broadcast.hpp"
#include "tensor/operands/operands.hpp"

namespace lanewise::linalg {
namespace {

using namespace detail::dense;
using detail::part_type;

/// One for each matrix.
Tensor tolerance_for(const char* name, const Operand& a, const RankOptions& options, double usual) {
  const DType type = part_type(a.batch.dtype());
  if (options.rtol && options.rtol->imaginary)
    throw TypeError(fmt::format("{} is given a complex tolerance.", name), "give a real number.");
  if (!options.rtol || options.rtol->is_number) {
    // A 16-bit float was rounded more coarsely than it is computed.
    const double rounding = std::max(usual, detail::is_half(a.type) ? finfo(a.type).eps : 0);
    return full({1, 1, 1}, options.rtol ? options.rtol->number : rounding, type, a.batch.device());
  }
  const Tensor& given = options.rtol->tensor;
  detail::tensor::require_same_device(a.batch, given, name);
  if (detail::tensor::broadcast_shapes(given.shape(), a.leading) != a.leading ||
      detail::is_complex(given.dtype())) {
    throw ValueError(
        fmt::format("{}: a tolerance of {} with shape {} is given for a batch of shape {}.", name,
                    to_string(given.dtype()), to_string(given.shape()), to_string(a.leading)),
        "give a real number, or one for each matrix.");
  }
  return reshape(broadcast_to(astype(given, type), a.leading), {count_of(a.batch), 1, 1});
}

}  // namespace

Tensor solve(const Tensor& a, const Tensor& b, const Options& options) {
  const System system("solve", a, b, true);
  const Tensor &matrices = system.a.batch, &sides = system.b.batch;
  if (sides.size() == 0) return system.a.filled(system.sides(), 0, system.a.type);
  const std::int64_t count = count_of(sides), n = system.a.rows, k = system.b.columns;
  if (count == 1 || batch_shape_of(a).size() != 1 || n <= 4)
    return system.a.restored(solution_of(matrices, sides, options.portable), system.sides());
  // One matrix is factored once, for all the columns.
  const Tensor columns = reshape(permute_dims(sides, {1, 0, 2}), {1, n, count * k});
  const Tensor x = solution_of(matrices(Slice{0, 1}), columns, options.portable);
  return system.a.restored(contiguous(permute_dims(reshape(x, {n, count, k}), {1, 0, 2})),
                           system.sides());
}

Tensor inv(const Tensor& x, const Options& options) {
  const Operand a("inv", x, true);
  return x.size() == 0 ? a.identities(a.rows, a.rows)
                       : a.restored(inverse_of(a.batch, options.portable));
}

Tensor det(const Tensor& x, const Options& options) {
  const Operand a("det", x, true);
  return x.size() == 0 ? a.filled({}, 1, a.type)
                       : a.restored(determinant_of(a.batch, options.portable), {});
}

SlogdetResult slogdet(const Tensor& x, const Options& options) {
  const Operand a("slogdet", x, true);
  if (x.size() == 0) return {a.filled({}, 1, a.type), a.filled({}, 0, part_type(a.type))};
  const Tensors found = log_determinant_of(a.batch, options.portable);
  return {a.restored(found[0], {}), a.restored(found[1], {})};
}

Tensor matrix_power(const Tensor& x, std::int64_t n, const Options& options) {
  require_matrices("matrix_power", x, true);
  if (n == 0) {
    const std::int64_t side = x.shape()[x.rank() - 1];
    return astype(broadcast_to(eye(side, side, {.dtype = bool_, .device = x.device()}), x.shape()),
                  x.dtype());
  }
  Tensor square = n < 0 ? inv(x, options) : row_major_copy(x);
  std::optional<Tensor> result;
  const auto bits = static_cast<std::uint64_t>(n);
  for (std::uint64_t rest = n < 0 ? 0 - bits : bits; rest != 0; rest >>= 1) {
    if ((rest & 1) != 0)
      result = result ? matmul(*result, square, {.portable = options.portable}) : square;
    if (rest > 1) square = matmul(square, square, {.portable = options.portable});
  }
  return result.value();
}

Tensor matrix_rank(const Tensor& x, const RankOptions& options) {
  const Operand a("matrix_rank", x);
  const Tensor tolerance = tolerance_for("matrix_rank", a, options, default_tolerance(a.batch));
  if (x.size() == 0) return a.filled({}, 0, int64);
  const Tensor values = svd_of(stop_gradient(a.batch), Vectors::none, options.portable)[0];
  return a.restored(count_nonzero(are_significant(values, tolerance), {.axis = 2}), {});
}

Tensor pinv(const Tensor& x, const RankOptions& options) {
  const Operand a("pinv", x);
  const Tensor tolerance = tolerance_for("pinv", a, options, default_tolerance(a.batch));
  if (x.size() == 0) return a.filled({a.columns, a.rows}, 0, a.type);
  return a.restored(pseudoinverse_of(a.batch, tolerance, options.portable));
}

LstsqResult lstsq(const Tensor& a, const Tensor& b, const RankOptions& options) {
  System system("lstsq", a, b, false);
  // In float32, a tolerance that grows with the rows would drop the intercept of an ordinary fit.
  const bool is_precise = detail::tensor::has_type(a.device(), float64);
  if (is_precise) {
    for (Tensor* x : {&system.a.batch, &system.b.batch})
      *x = detail::tensor::converted(*x, detail::promote(x->dtype(), float64));
  }
  const Operand& given = system.a;
  const Tensor &matrices = given.batch, &sides = system.b.batch;
  const MatmulOptions products{.portable = options.portable};
  const std::int64_t count = count_of(matrices), k = std::min(given.rows, given.columns);
  const Tensor tolerance = tolerance_for(
      "lstsq", given, options,
      is_precise ? default_tolerance(matrices) : static_cast<double>(k + 4) * finfo(float32).eps);
  Tensor x = zeros({count, given.columns, system.b.columns}, matrices.dtype(), a.device());
  Tensor values = zeros({count, 1, k}, part_type(matrices.dtype()), a.device());
  Tensor is_kept = values != 0;
  if (matrices.size() != 0) {
    const Tensors svd = svd_of(matrices, Vectors::reduced, options.portable);
    values = svd[0];
    is_kept = are_significant(values, tolerance);
    const Tensor weights =
        matmul(adjoint(svd[1]), sides, products) / matrix_transpose(where(is_kept, values, 1));
    // The solution has a derivative even where the singular vectors have none.
    x = has_derivative(matrices)
            ? matmul(pseudoinverse_of(matrices, tolerance, options.portable), sides, products)
            : matmul(adjoint(svd[2]), where(matrix_transpose(is_kept), weights, 0), products);
  }
  const Tensor errors = matmul(matrices, x, products) - sides;
  return {given.restored(x, system.sides()),
          given.restored(sum(real(errors * conjugated(errors)), {.axis = 1}), {system.b.columns}),
          given.restored(count_nonzero(is_kept, {.axis = 2}), {}), given.restored(values, {k})};
}

}  // namespace lanewise::linalg
