// What algorithms ask about their operands and devices before they choose a kernel.
#pragma once

#include "lanewise/tensor/tensor.hpp"
#include "passes/target.hpp"
#include "runtime/device_state.hpp"

namespace lanewise::detail::tensor {

const Target& target_of(const Tensor& x);
inline bool is_on_gpu(const Tensor& x) { return target_of(x).placement == Placement::hardware; }
bool has_type(const Device& device, DType type);
/// The lanes for a group of an algorithm's own: 256, or on the least of WebGPU's adapters 128.
int usual_group(const Device& device);
/// Throws unless both are on one device.
void require_same_device(const Tensor& a, const Tensor& b, const char* action);

/// `x` itself if it has the type already.
Tensor converted(const Tensor& x, DType type);
/// A view of the same bytes, as another type of the same size.
Tensor reinterpreted(const Tensor& x, DType type);
/// As (before, along, after), for one of its axes.
Tensor around_axis(const Tensor& x, int axis);

inline std::int64_t divide_up(std::int64_t a, std::int64_t b) { return (a + b - 1) / b; }
/// The least power of two that reaches `size`, but not above `most`.
int power_to_cover(std::int64_t size, int most);
/// The narrower signed type that holds positions up to `size`, with room to overshoot.
DType position_type(std::int64_t size);

}  // namespace lanewise::detail::tensor
