// Making tensors. Unless one is given, the device is the default one.
#pragma once

#include "lanewise/tensor/tensor.hpp"

LANEWISE_EXPORT_BEGIN
namespace lanewise {
namespace detail {

Tensor tensor_from_host(const HostArray& host, const Device& device);
Tensor tensor_from_buffer(const ArrayRef& buffer, const Shape& shape);
/// `full`, for any host number.
Tensor filled(const Shape& shape, const TensorOperand& number, DType type, const Device& device,
              const char* action);

}  // namespace detail

/// A copy of a host array: a `HostView` with any strides, an Eigen or xtensor array, or a
/// contiguous container, which is taken in row-major order if a shape is given.
template <detail::AnyHostArray R>
Tensor asarray(R&& host, const Device& device = default_device()) {
  return detail::tensor_from_host(detail::host_array(host), device);
}
template <detail::AnyHostArray R>
Tensor asarray(R&& host, const Shape& shape, const Device& device = default_device()) {
  return detail::tensor_from_host(detail::host_array(host).as(shape), device);
}

/// The memory of a `Buffer` or `PinnedBuffer`, without a copy. The components of vectors or
/// matrices become a last axis.
inline Tensor asarray(const detail::BufferBase& buffer) {
  return detail::tensor_from_buffer(buffer.array(), buffer.shape());
}
inline Tensor asarray(const detail::BufferBase& buffer, const Shape& shape) {
  return detail::tensor_from_buffer(buffer.array(), shape);
}

/// A tensor of zeros, and one of ones.
Tensor zeros(const Shape& shape, DType type = float32, const Device& device = default_device());
Tensor ones(const Shape& shape, DType type = float32, const Device& device = default_device());
/// A tensor whose elements are not set.
Tensor empty(const Shape& shape, DType type = float32, const Device& device = default_device());
/// One value in every element. Without a type, it has that of `value`. An integer type must hold
/// the value, once truncated.
Tensor full(const Shape& shape, detail::Number value, std::optional<DType> type = {},
            const Device& device = default_device());
template <detail::HostComplex T>
Tensor full(const Shape& shape, T value, std::optional<DType> type = {},
            const Device& device = default_device()) {
  return detail::filled(shape, value, type.value_or(dtype_of<T>), device, "full");
}

/// The options of `full_like` and the rest. What is not given is the model's.
struct LikeOptions {
  std::optional<DType> dtype = {};
  std::optional<Device> device = {};
};
/// As `empty`, `full`, `zeros` and `ones`, with the shape of `x`.
Tensor empty_like(const Tensor& x, const LikeOptions& options = {});
Tensor full_like(const Tensor& x, detail::Number value, const LikeOptions& options = {});
template <detail::HostComplex T>
Tensor full_like(const Tensor& x, T value, const LikeOptions& options = {}) {
  return full(x.shape(), value, options.dtype.value_or(x.dtype()),
              options.device.value_or(x.device()));
}
inline Tensor zeros_like(const Tensor& x, const LikeOptions& options = {}) {
  return full_like(x, 0, options);
}
inline Tensor ones_like(const Tensor& x, const LikeOptions& options = {}) {
  return full_like(x, 1, options);
}

/// From `start` towards `stop`, which it leaves out. Without a type, it has that of the numbers.
Tensor arange(detail::Number start, detail::Number stop, detail::Number step = 1,
              std::optional<DType> type = {}, const Device& device = default_device());
inline Tensor arange(detail::Number stop) { return arange(0, stop); }

/// The options of `linspace`. With `endpoint`, the last number is `stop`.
struct LinspaceOptions {
  DType dtype = float32;
  bool endpoint = true;
  std::optional<Device> device = {};
};
/// `count` evenly spaced numbers.
Tensor linspace(double start, double stop, detail::Extent count,
                const LinspaceOptions& options = {});

/// The options of `eye`.
struct EyeOptions {
  /// The diagonal: above the main one if positive.
  std::int64_t k = 0;
  DType dtype = float32;
  std::optional<Device> device = {};
};
/// Ones on a diagonal, and zeros elsewhere.
Tensor eye(detail::Extent rows, detail::Extent columns, const EyeOptions& options = {});
inline Tensor eye(detail::Extent size) { return eye(size, size); }

}  // namespace lanewise
LANEWISE_EXPORT_END
