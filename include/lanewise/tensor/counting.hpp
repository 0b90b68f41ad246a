// Counting values into bins. The counts are int64.
#pragma once

#include "lanewise/tensor/tensor.hpp"

LANEWISE_EXPORT_BEGIN
namespace lanewise {

/// The options of `bincount`.
struct BincountOptions {
  /// What each element adds instead of 1. The result is then float64, or float32 on WebGPU.
  std::optional<Tensor> weights = {};
  std::int64_t minlength = 0;
};

/// How often each integer from 0 occurs in a tensor of rank 1. A negative one is a `KernelFault`.
/// It waits to learn the largest, unless `minlength` covers every value of the type.
Tensor bincount(const Tensor& x, const BincountOptions& options = {});

/// Bins of equal width, for `histogram`.
struct HistogramOptions {
  std::int64_t bins = 10;
  /// The outer edges. Without them it waits, to learn the least and the greatest value.
  std::optional<std::pair<double, double>> range = {};
};

/// Bin `k` counts the values from `edges[k]` up to `edges[k + 1]`, which only the last includes.
/// Values outside all bins, and NaN, are not counted.
struct Histogram {
  Tensor counts;
  Tensor edges;
};

/// Counts the elements in bins of equal width.
Histogram histogram(const Tensor& x, const HistogramOptions& options = {});
/// With these edges, which must not fall. It waits, to check that.
Histogram histogram(const Tensor& x, const Tensor& edges);

}  // namespace lanewise
LANEWISE_EXPORT_END
