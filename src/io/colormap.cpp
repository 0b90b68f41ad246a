#include <algorithm>
#include <cmath>

#include "core/float_mode.hpp"
#include "core/report.hpp"
#include "lanewise/io/files.hpp"
#include "lanewise/tensor/creation.hpp"
#include "lanewise/tensor/elementwise.hpp"
#include "lanewise/tensor/indexing.hpp"
#include "lanewise/tensor/reductions.hpp"
#include "tensor/operands/operands.hpp"

namespace lanewise {
namespace {

constexpr int levels = 256;

/// A colour for each level, and then that of NaN.
Tensor table_for(const std::vector<std::uint32_t>& colors, const Device& device) {
  std::vector<std::uint8_t> table;
  for (int level = 0; level < levels; ++level) {
    const double place = level * static_cast<double>(colors.size() - 1) / (levels - 1);
    const std::size_t below = std::min(static_cast<std::size_t>(place), colors.size() - 2);
    for (const int shift : {16, 8, 0}) {
      table.push_back(
          std::lround(std::lerp(colors[below] >> shift & 255, colors[below + 1] >> shift & 255,
                                place - static_cast<double>(below))));
    }
  }
  table.insert(table.end(), {255, 0, 255});
  return asarray(table, {levels + 1, 3}, device);
}

std::pair<double, double> finite_range(const Tensor& x) {
  if (x.size() == 0) return {0, 0};
  const auto low = min(where(isfinite(x), x, INFINITY)).item<double>();
  if (std::isinf(low)) return {0, 0};
  return {low, max(where(isfinite(x), x, low)).item<double>()};
}

}  // namespace

Tensor colormap(const Tensor& x, const ColormapOptions& options) {
  const detail::DefaultFloatMode mode;
  const DType type = detail::tensor::has_type(x.device(), float64) ? float64 : float32;
  const Tensor values = detail::tensor::converted(x, type);
  const auto [low, high] = options.range ? *options.range : finite_range(values);
  if (options.colors.size() < 2 || std::ranges::max(options.colors) > 0xffffff ||
      !std::isfinite(low) || !std::isfinite(high)) {
    throw ValueError(fmt::format("colormap is given {} colours, and the range {} to {}.",
                                 options.colors.size(), low, high),
                     "give at least two colours up to 0xFFFFFF, and a finite range.");
  }
  // In halves, so that no difference overflows.
  const Tensor share = (values * 0.5 - low / 2) / (low == high ? 1 : high / 2 - low / 2);
  const Tensor level = clip(astype(share * (levels - 1) + 0.5, int32), 0, levels - 1);
  return take(table_for(options.colors, x.device()), where(isnan(values), levels, level), 0);
}

}  // namespace lanewise
