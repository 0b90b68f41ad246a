// Reductions over any axes, as in `lw::sum(x, {.axis = 1})`. Their results repeat exactly on one
// device.
#pragma once

#include "lanewise/tensor/manipulation.hpp"

LANEWISE_EXPORT_BEGIN
namespace lanewise {

/// The axes to reduce. Without any, all are.
struct ReduceOptions {
  Axes axis = {};
  /// Keeps the reduced axes, with size 1.
  bool keepdims = false;
};

/// Those of a reduction, with the type of a sum or a product.
struct SumOptions {
  Axes axis = {};
  bool keepdims = false;
  /// The type to convert to first. Without it, bools and integers get 64 bits.
  std::optional<DType> dtype = {};
};

/// Those of a reduction, with the correction of `var` and `std`.
struct VarianceOptions {
  Axes axis = {};
  bool keepdims = false;
  /// Taken off the number of elements: 1 gives the sample variance.
  double correction = 0;
};

/// Those of a reduction, with the order of `vector_norm`.
struct NormOptions {
  Axes axis = {};
  bool keepdims = false;
  /// Any power; 0 counts the elements that are not zero, and the infinities give the extremes.
  double ord = 2;
};

/// The sum, as accurate as pairwise summation. The 16-bit floats accumulate in float32.
Tensor sum(const Tensor& x, const SumOptions& options = {});
/// The product. Floats neither overflow nor underflow on the way to the result.
Tensor prod(const Tensor& x, const SumOptions& options = {});
/// The least and the greatest element. NaN propagates. There must be an element.
Tensor min(const Tensor& x, const ReduceOptions& options = {});
Tensor max(const Tensor& x, const ReduceOptions& options = {});
/// The first position of the extreme, or of a NaN, as int64; over several axes, in row-major order.
Tensor argmin(const Tensor& x, const ReduceOptions& options = {});
Tensor argmax(const Tensor& x, const ReduceOptions& options = {});
/// The mean, the variance and the norm. These give float64 for integers, and neither overflow nor
/// underflow on the way to the result.
Tensor mean(const Tensor& x, const ReduceOptions& options = {});
Tensor var(const Tensor& x, const VarianceOptions& options = {});
Tensor vector_norm(const Tensor& x, const NormOptions& options = {});
/// Whether any element is not zero.
Tensor any(const Tensor& x, const ReduceOptions& options = {});
/// The number of elements that are not zero, as int64.
Tensor count_nonzero(const Tensor& x, const ReduceOptions& options = {});

/// `exp(x)`, scaled to sum to 1 along an axis. It does not overflow.
Tensor softmax(const Tensor& x, int axis = -1);

namespace detail {

struct All {
  Tensor operator()(const Tensor& x, const ReduceOptions& options = {}) const;
};

}  // namespace detail

/// Both the reduction `lw::all(x)`, and a whole axis in an index, as in `x(lw::all, 0)`.
inline constexpr detail::All all;

/// The standard deviation. `std::` still names the namespace, because lookup before `::` skips it.
Tensor std(const Tensor& x, const VarianceOptions& options = {});

}  // namespace lanewise
LANEWISE_EXPORT_END
