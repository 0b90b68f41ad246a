// Interpolation and convolution along one axis, as in NumPy.
#pragma once

#include "lanewise/tensor/tensor.hpp"

LANEWISE_EXPORT_BEGIN
namespace lanewise {

/// The options of `interp`.
struct InterpOptions {
  /// The results before the first point and after the last. Without them, the values there.
  std::optional<detail::TensorOperand> left = {}, right = {};
};
/// The piecewise linear function through the points `(xp, fp)`, at each of `x`. Integers give
/// float64. An `xp` that does not ascend is a `KernelFault`.
Tensor interp(const Tensor& x, const Tensor& xp, const Tensor& fp,
              const InterpOptions& options = {});

/// Every position where the two overlap; as many as the longer has; or where they overlap fully.
enum class Overlap : std::uint8_t { full, same, valid };

/// The convolution of two vectors, by sums of products. Between two long ones, an FFT is quicker.
Tensor convolve(const Tensor& a, const Tensor& v, Overlap mode = Overlap::full);
/// The sums of `a[n + k] * conj(v[n])`.
Tensor correlate(const Tensor& a, const Tensor& v, Overlap mode = Overlap::valid);

}  // namespace lanewise
LANEWISE_EXPORT_END
