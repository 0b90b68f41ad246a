// Quantiles, from sorted rows.
#include <algorithm>

#include "core/report.hpp"
#include "lanewise/tensor/creation.hpp"
#include "lanewise/tensor/elementwise.hpp"
#include "lanewise/tensor/indexing.hpp"
#include "lanewise/tensor/sorting.hpp"
#include "lanewise/tensor/statistics.hpp"
#include "tensor/complex/complex.hpp"
#include "tensor/operands/operands.hpp"

namespace lanewise {
namespace {

using namespace detail;
using namespace detail::tensor;

/// It is exact at both ends, and the distance may be too large for the type.
Tensor between(const Tensor& a, const Tensor& b, const Tensor& share) {
  const Tensor distance = b - a;
  const Tensor near = where(share < 0.5, a + distance * share, b - distance * (1 - share));
  return where(share == 0, a, where(isfinite(distance), near, a * (1 - share) + b * share));
}

/// A few are given as numbers, which a graph can record.
Tensor shares_on(const Device& device, const std::vector<double>& q) {
  const DType type = has_type(device, float64) ? float64 : float32;
  if (q.empty() || std::ssize(q) > most_pieces(device.state()))
    return type == float64 ? asarray(q, device)
                           : asarray(std::vector<float>(q.begin(), q.end()), device);
  std::vector<Tensor> each;
  each.reserve(q.size());
  for (const double share : q) each.push_back(full(1, share, type, device));
  return concat(each);
}

/// A column for each of `q`, from rows whose first `counts` elements count.
Tensor pick(const Tensor& sorted, const Tensor& counts, const std::vector<double>& q,
            QuantileMethod method) {
  const Device device = sorted.device();
  const Tensor shares = shares_on(device, q);
  const Tensor last = maximum(counts - 1, 0);
  const Tensor place = shares * astype(last, shares.dtype());
  const auto at = [&](const Tensor& whole) {
    return take_along_axis(sorted, minimum(astype(whole, last.dtype()), last), 1);
  };
  if (method == QuantileMethod::lower) return at(floor(place));
  if (method == QuantileMethod::higher) return at(ceil(place));
  if (method == QuantileMethod::nearest) return at(round(place));
  const DType type = is_float(sorted.dtype()) ? sorted.dtype() : float64;
  const DType wide = promote(type, float32);
  const Tensor a = converted(at(floor(place)), wide), b = converted(at(ceil(place)), wide);
  if (method == QuantileMethod::midpoint)
    return converted(where(isfinite(a + b), (a + b) * 0.5, a * 0.5 + b * 0.5), type);
  return converted(between(a, b, converted(place - floor(place), wide)), type);
}

Tensor quantiles(const Tensor& x, const std::vector<double>& q, const QuantileOptions& options,
                 bool skips_nan, const char* action) {
  require_real(x.dtype(), action);
  for (const double share : q) {
    if (share >= 0 && share <= 1) continue;
    throw ValueError(fmt::format("{} is asked for the share {}.", action, share),
                     "give shares from 0 to 1.");
  }
  const std::vector<int> axes = resolve(options.axis, x.rank(), action);
  Shape shape{q.size()};
  std::int64_t count = 1;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const bool is_reduced = std::ranges::count(axes, axis) != 0;
    if (is_reduced) count *= x.shape()[axis];
    if (!is_reduced || options.keepdims) shape.push_back(is_reduced ? 1 : x.shape()[axis]);
  }
  if (x.size() == 0)
    return full(shape, std::nan(""), is_float(x.dtype()) ? x.dtype() : float64, x.device());
  const Tensor sorted = sort(reshape(with_last(x, axes), {-1, count}));
  const DType counting = position_type(count);
  const bool has_nan = is_float(x.dtype());
  const Tensor counts = skips_nan && has_nan ? sum(!isnan(sorted), {1, true, counting})
                                             : full({1, 1}, count, counting, x.device());
  Tensor result = pick(sorted, counts, q, options.method);
  if (has_nan && !skips_nan) result = where(isnan(sorted(all, Slice{-1})), std::nan(""), result);
  return reshape(result.T(), shape);
}

QuantileOptions middle(const ReduceOptions& options) {
  return {options.axis, options.keepdims, QuantileMethod::midpoint};
}

}  // namespace

Tensor quantile(const Tensor& x, const std::vector<double>& q, const QuantileOptions& options) {
  return quantiles(x, q, options, false, "quantile");
}
Tensor quantile(const Tensor& x, double q, const QuantileOptions& options) {
  return quantiles(x, {q}, options, false, "quantile")(0);
}
Tensor median(const Tensor& x, const ReduceOptions& options) {
  return quantiles(x, {0.5}, middle(options), false, "median")(0);
}

Tensor nanquantile(const Tensor& x, const std::vector<double>& q, const QuantileOptions& options) {
  return quantiles(x, q, options, true, "nanquantile");
}
Tensor nanquantile(const Tensor& x, double q, const QuantileOptions& options) {
  return quantiles(x, {q}, options, true, "nanquantile")(0);
}
Tensor nanmedian(const Tensor& x, const ReduceOptions& options) {
  return quantiles(x, {0.5}, middle(options), true, "nanmedian")(0);
}

}  // namespace lanewise
