// What algorithms ask about their operands and devices before they choose a kernel.
#pragma once

#include "lanewise/tensor/tensor.hpp"
#include "passes/target.hpp"
#include "runtime/device/device_state.hpp"
#include "tensor/graph/counts.hpp"

namespace lanewise::detail::tensor {

const Target& target_of(const Tensor& x);
inline bool is_on_gpu(const Tensor& x) { return target_of(x).placement == Placement::hardware; }
bool has_type(const Device& device, DType type);
/// The lanes for a group of an algorithm's own: 256, or on the least of WebGPU's adapters 128.
int usual_group(const Device& device);
/// Throws if the device lacks the type.
void require_supported(const Device& device, DType type, const char* action);
/// Throws unless both are on one device.
void require_same_device(const Tensor& a, const Tensor& b, const char* action);

/// `x` itself if it has the type already.
Tensor converted(const Tensor& x, DType type);
/// A view of the same bytes, as another type of the same size.
Tensor reinterpreted(const Tensor& x, DType type);
/// The column minus the row, over its last two axes.
Tensor diagonals_of(const Tensor& x);
/// A view with these axes last, in this order.
Tensor with_last(const Tensor& x, const std::vector<int>& axes);
/// As (before, along, after), for one of its axes.
Tensor around_axis(const Tensor& x, int axis);

/// The narrower signed type that holds positions up to `size`, with room to overshoot.
DType position_type(std::int64_t size);

/// Throws `TypeError` for a complex type.
LANEWISE_EXPORT void require_real(DType type, const char* action);
/// Throws if a conversion would drop an imaginary part.
LANEWISE_EXPORT void require_kept_parts(DType from, DType to, const char* action);

/// The type of a tensor, or of a host number.
LANEWISE_EXPORT DType type_of(const TensorOperand& operand);

}  // namespace lanewise::detail::tensor
