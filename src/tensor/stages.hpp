// Reductions in two stages, between which lie a method's states.
#pragma once

#include "tensor/defer.hpp"

namespace lanewise::detail::tensor {

/// The final states of a reduction, with a tensor of words for each part.
std::vector<Tensor> defer_states(DeviceState& device, Operation reduction, const Shape& shape,
                                 std::span<const TensorOperand> operands);

/// A long reproducible reduction over several axes takes the last one first, if that is long too.
/// Lanes can then follow the memory of any view, which in one row-major run they could not. For
/// other operations it gives nothing.
std::optional<Tensor> defer_in_stages(DeviceState& device, const Operation& operation, DType type,
                                      const Shape& shape, std::span<const TensorOperand> operands);

}  // namespace lanewise::detail::tensor
