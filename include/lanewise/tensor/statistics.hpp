// Quantiles, and reductions that leave out NaN. They follow NumPy.
#pragma once

#include "lanewise/tensor/reductions.hpp"

LANEWISE_EXPORT_BEGIN
namespace lanewise {

/// What a quantile is that falls between two elements.
enum class QuantileMethod : std::uint8_t { linear, lower, higher, nearest, midpoint };

/// The options of `quantile` and `nanquantile`.
struct QuantileOptions {
  Axes axis = {};
  bool keepdims = false;
  QuantileMethod method = QuantileMethod::linear;
};

/// The values below which the shares `q` of the elements lie. `q` is from 0 to 1. Several give a
/// new first axis. Integers give float64, unless the method picks an element. NaN propagates.
Tensor quantile(const Tensor& x, double q, const QuantileOptions& options = {});
Tensor quantile(const Tensor& x, const std::vector<double>& q, const QuantileOptions& options = {});
/// The quantile at one half.
Tensor median(const Tensor& x, const ReduceOptions& options = {});

/// As the functions without `nan` in their names, leaving out NaN. Where all is NaN, a sum is 0, a
/// product 1, and the rest NaN.
Tensor nansum(const Tensor& x, const SumOptions& options = {});
Tensor nanprod(const Tensor& x, const SumOptions& options = {});
Tensor nanmin(const Tensor& x, const ReduceOptions& options = {});
Tensor nanmax(const Tensor& x, const ReduceOptions& options = {});
Tensor nanmean(const Tensor& x, const ReduceOptions& options = {});
Tensor nanvar(const Tensor& x, const VarianceOptions& options = {});
Tensor nanstd(const Tensor& x, const VarianceOptions& options = {});
Tensor nanmedian(const Tensor& x, const ReduceOptions& options = {});
Tensor nanquantile(const Tensor& x, double q, const QuantileOptions& options = {});
Tensor nanquantile(const Tensor& x, const std::vector<double>& q,
                   const QuantileOptions& options = {});
/// `argmin` and `argmax`, leaving out NaN. Where all is NaN there is no position, which is a
/// `KernelFault`.
Tensor nanargmin(const Tensor& x, const ReduceOptions& options = {});
Tensor nanargmax(const Tensor& x, const ReduceOptions& options = {});

/// The numbers that `nan_to_num` puts in.
struct NanToNumOptions {
  double nan = 0;
  /// Without these, the type's largest and lowest numbers.
  std::optional<double> posinf = {}, neginf = {};
};
/// A copy with numbers in place of NaN and the infinities.
Tensor nan_to_num(const Tensor& x, const NanToNumOptions& options = {});

/// The tolerances of `isclose`.
struct Closeness {
  double rtol = 1e-5, atol = 1e-8;
  bool equal_nan = false;
};
/// Whether `abs(a - b) <= atol + rtol * abs(b)`, or they are equal infinities.
Tensor isclose(const detail::TensorOperand& a, const detail::TensorOperand& b,
               const Closeness& options = {});

}  // namespace lanewise
LANEWISE_EXPORT_END
