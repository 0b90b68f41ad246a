#include <cmath>
#include <limits>

#include "core/report.hpp"
#include "lanewise/gradient/core.hpp"
#include "lanewise/linalg/linalg.hpp"
#include "linalg/operand.hpp"

namespace lanewise::linalg {
namespace {

using namespace detail::dense;

constexpr double infinity = std::numeric_limits<double>::infinity();

std::optional<double> number_in(const NormOrder& order) {
  if (const int* const whole = std::get_if<int>(&order)) return *whole;
  if (const double* const number = std::get_if<double>(&order)) return *number;
  return {};
}

/// The greatest along the last axis for a positive order, and else the least. Of none, 0.
Tensor extreme(const Tensor& sizes, double order) {
  if (sizes.shape()[sizes.rank() - 1] == 0) return sum(sizes, {.axis = -1});
  return order > 0 ? max(sizes, {.axis = -1}) : min(sizes, {.axis = -1});
}

Tensor norm_of_matrices(const Tensor& x, const NormOrder& order, bool portable) {
  const std::optional<double> number = number_in(order);
  if (order == NormOrder(Norm::frobenius)) return vector_norm(x, {.axis = {-2, -1}});
  if (!number) return sum(svdvals(x, {portable}), {.axis = -1});
  const double size = std::abs(*number);
  if (size == 2) return extreme(svdvals(x, {portable}), *number);
  if (size == 1 || size == infinity)
    return extreme(vector_norm(x, {.axis = size == 1 ? -2 : -1, .ord = 1}), *number);
  throw ValueError(fmt::format("a matrix has no norm of order {}.", *number),
                   "use 1, 2 or infinity, their negatives, or the Frobenius or the nuclear norm.");
}

}  // namespace

Tensor matrix_norm(const Tensor& x, const MatrixNormOptions& options) {
  require_matrices("matrix_norm", x);
  const Tensor result = norm_of_matrices(x, options.ord, options.portable);
  return options.keepdims ? reshape(result, joined(result.shape(), {1, 1})) : result;
}

Tensor norm(const Tensor& x, const AnyNormOptions& options) {
  if (!options.ord && detail::is_all(options.axis))
    return vector_norm(x, {.keepdims = options.keepdims});
  const std::vector<int> axes = detail::resolve(options.axis, x.rank(), "norm");
  if (axes.size() == 2) {
    const Tensor result =
        norm_of_matrices(moveaxis(x, axes, {-2, -1}), options.ord.value_or(Norm::frobenius), false);
    Shape kept = x.shape();
    kept[axes[0]] = kept[axes[1]] = 1;
    return options.keepdims ? reshape(result, kept) : result;
  }
  const std::optional<double> order = number_in(options.ord.value_or(2));
  if (axes.size() == 1 && order) return vector_norm(x, {axes, options.keepdims, *order});
  throw ValueError(
      fmt::format("norm has no such order over {} axes of the shape {}.", axes.size(),
                  to_string(x.shape())),
      "give one axis and a number, or two axes; or use vector_norm, which takes any axes.");
}

Tensor cond(const Tensor& x, const CondOptions& options) {
  const std::optional<double> order = number_in(options.p);
  const bool is_spectral = order && std::abs(*order) == 2;
  const Operand a("cond", x, !is_spectral);
  if (a.rows == 0 || a.columns == 0) {
    throw ValueError(
        fmt::format("cond is given matrices without elements: the shape {}.", to_string(x.shape())),
        "give at least one row and one column.");
  }
  if (is_spectral) {
    const Tensor values = svdvals(a.batch, {options.portable});
    const Tensor above = values(Slice{}, *order > 0 ? 0 : -1),
                 below = values(Slice{}, *order > 0 ? -1 : 0);
    return a.restored(where(below == 0, infinity, above / below), {});
  }
  // A singular matrix is not inverted, so that it is no fault.
  const Tensor logarithm = slogdet(stop_gradient(a.batch), {options.portable}).logabsdet;
  const Tensor is_usable = reshape(isfinite(logarithm), {count_of(a.batch), 1, 1});
  const Tensor inverse =
      inv(where(is_usable, a.batch, identities_for(a.batch, a.rows, a.rows)), {options.portable});
  const Tensor product = norm_of_matrices(a.batch, options.p, options.portable) *
                         norm_of_matrices(inverse, options.p, options.portable);
  return a.restored(where(isfinite(logarithm), product, abs(logarithm)), {});
}

}  // namespace lanewise::linalg
