#include "lanewise/tensor/counting.hpp"

#include <algorithm>
#include <cmath>

#include "core/float_mode.hpp"
#include "core/report.hpp"
#include "lanewise/core/host_vector.hpp"
#include "lanewise/tensor/creation.hpp"
#include "lanewise/tensor/elementwise.hpp"
#include "lanewise/tensor/reductions.hpp"
#include "runtime/memory/observer.hpp"
#include "tensor/complex/complex.hpp"
#include "tensor/index/selection.hpp"
#include "tensor/index/tally.hpp"
#include "tensor/sort/search.hpp"

namespace lanewise {
namespace {

using namespace detail;
using namespace detail::tensor;

DType edge_type_for(const Tensor& x) {
  require_real(x.dtype(), "histogram");
  if (is_float(x.dtype())) return promote(x.dtype(), float32);
  return has_type(x.device(), float64) ? float64 : float32;
}

void count_as_is(const Value& bin, const Count& count) { count(bin); }

/// Only an estimate within `margin` of a whole number is compared with the edges.
void count_by_scaling(const Value& given, const Count& count, const AnyArray& edges,
                      const Value& low, const Value& high, const Value& scale,
                      const Value& margin) {
  const Value value = cast(given, edges.dtype());
  const Value estimate = (value - low) * scale;
  // Adding this rounds to a whole number, which is then in the low bits.
  const Value shifter = value.like(edges.dtype() == float32 ? 0x1p23 : 0x1p52);
  const Value shifted = estimate + shifter;
  const Value edge = cast(as_unsigned(shifted) - as_unsigned(shifter), int32);
  const Value past = estimate - (shifted - shifter);
  if_((value >= low) & (value <= high), [&] {
    const Value is_near = abs(past) <= margin;
    const Value is_below = select(is_near, value < edges[edge], past < 0);
    count(min(edge - cast(is_below, int32), cast(edges.shape(0), int32) - 2));
  });
}

Tensor count_between(const Tensor& values, const Tensor& edges) {
  const std::int64_t bins = edges.size() - 1;
  const Tensor after = search(edges, values, Side::right, position_type(bins + 2));
  // Two more bins take what is below and above.
  return Tally(where(values == edges(-1), bins, after), bins + 2).run(count_as_is)(Slice{1, -1});
}

/// As NumPy's `linspace` gives them. Throws if two are equal.
Tensor even_edges(double low, double high, std::int64_t bins, DType type, const Device& device) {
  const double unit = std::isinf(high - low) ? 2 : 1;
  const double step = (high / unit - low / unit) / static_cast<double>(bins);
  auto edges = host_vector<double>(Shape(bins + 1).size());
  for (std::int64_t k = 0; k <= bins; ++k) {
    edges[k] = to_double(
        {type,
         convert(k < bins ? (static_cast<double>(k) * step + low / unit) * unit : high, type)});
    if (std::isfinite(edges[k]) && (k == 0 || edges[k] > edges[k - 1])) continue;
    throw ValueError(fmt::format("histogram: {} cannot hold {} bins from {} to {}.",
                                 to_string(type), bins, low, high),
                     "use fewer bins or a wider type, and give a finite, ascending range.");
  }
  if (type == float64) return asarray(edges, device);
  return asarray(host_vector<float>(edges.begin(), edges.end()), device);
}

}  // namespace

Tensor bincount(const Tensor& x, const BincountOptions& options) {
  const Tensor values = x.dtype() == bool_ ? astype(x, uint8) : x;
  require_positions(values, values, "bincount");
  if (options.weights) require_real(options.weights->dtype(), "bincount");
  if (x.rank() != 1 || options.minlength < 0 ||
      (options.weights && options.weights->shape() != x.shape())) {
    throw ValueError(
        fmt::format("bincount: the tensor has the shape {}, the weights {}, and minlength is {}.",
                    to_string(x.shape()),
                    options.weights ? to_string(options.weights->shape()) : "none",
                    options.minlength),
        "give one axis, weights of the same shape, and a minlength of 0 or more.");
  }
  std::int64_t bins = options.minlength;
  if (x.size() != 0 && static_cast<Bits>(bins) <= highest_bits(values.dtype())) {
    // The result for a larger value could not be allocated anyway.
    constexpr double most = 0x1p52;
    bins = std::max(
        bins, static_cast<std::int64_t>(std::clamp(max(values).item<double>(), 0.0, most)) + 1);
  }
  if (!options.weights) return Tally(values, bins, negative_bin).run(count_as_is);
  require_same_device(x, *options.weights, "bincount");
  try {
    return tally_weights(values, converted(*options.weights, float64), bins);
  } catch (const Unsupported&) {  // The device has no 64-bit atomics.
    return tally_weights(values, converted(*options.weights, float32), bins);
  }
}

Histogram histogram(const Tensor& x, const HistogramOptions& options) {
  const DefaultFloatMode mode;
  constexpr std::int64_t most_bins = 1 << 28;
  if (options.bins < 1 || options.bins > most_bins) {
    throw ValueError(fmt::format("histogram: {} bins are asked for.", options.bins),
                     fmt::format("ask for 1 to {}.", most_bins));
  }
  const Tensor values = reshape(x, x.size());
  auto [low, high] = options.range.value_or(std::pair(0.0, 1.0));
  if (!options.range && x.size() != 0) {
    low = min(values).item<double>();
    high = max(values).item<double>();
  }
  if (low == high) {
    low -= 0.5;
    high += 0.5;
  }
  const DType type = edge_type_for(x);
  const Tensor edges = even_edges(low, high, options.bins, type, x.device());

  // A value's bin is estimated by scaling. Rounding moves the estimate by less than `margin`.
  const auto bins = static_cast<double>(options.bins);
  const double scale = bins / (high - low);
  const double margin = (type == float32 ? 0x1p-22 : 0x1p-51) *
                        (std::max(std::abs(low), std::abs(high)) * scale + 2 * bins);
  if (!(margin < 0.25 && scale > 1e-30 && scale < 1e30))
    return {count_between(converted(values, type), edges), edges};
  const Unobserved unobserved;
  const auto number = [&](double value) { return Number(type, convert(value, type)); };
  return {Tally(values, options.bins)
              .run(count_by_scaling, as_in(edges), number(low), number(high), number(scale),
                   number(margin)),
          edges};
}

Histogram histogram(const Tensor& x, const Tensor& edges) {
  require_same_device(x, edges, "histogram");
  if (edges.rank() != 1 || edges.size() < 2 ||
      !all(edges(Slice{1}) >= edges(Slice{0, -1})).item<bool>()) {
    throw ValueError(fmt::format("histogram: the edges, of shape {}, do not bound any bins.",
                                 to_string(edges.shape())),
                     "give one axis of at least two edges, in ascending order and without NaN.");
  }
  return {count_between(reshape(x, x.size()), edges), edges};
}

}  // namespace lanewise
