// Running totals along an axis. Their results repeat exactly on one device.
#pragma once

#include "lanewise/tensor/tensor.hpp"

LANEWISE_EXPORT_BEGIN
namespace lanewise {

/// The options of the running totals.
struct CumulativeOptions {
  /// Only a tensor of rank 1 can do without it.
  std::optional<int> axis = {};
  /// The type to convert to first. Without it, sums and products of bools and integers get 64 bits.
  std::optional<DType> dtype = {};
  /// Starts with the result for no elements, so that the axis grows by one.
  bool include_initial = false;
};

/// The running sum and product. The 16-bit floats accumulate in float32.
Tensor cumulative_sum(const Tensor& x, const CumulativeOptions& options = {});
Tensor cumulative_prod(const Tensor& x, const CumulativeOptions& options = {});
/// The greatest and the least so far. NaN propagates.
Tensor cumulative_max(const Tensor& x, const CumulativeOptions& options = {});
Tensor cumulative_min(const Tensor& x, const CumulativeOptions& options = {});

}  // namespace lanewise
LANEWISE_EXPORT_END
