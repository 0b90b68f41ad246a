// A processor spends more on finding a float's key than on moving it. So it sorts the keys, which
// it finds once, and then turns them back into floats.
#pragma once

#include "tensor/operands/kernels.hpp"
#include "tensor/sort/order.hpp"

namespace lanewise::detail::tensor {

/// All are (rows, length), of unsigned integers.
Tensor keys_of(Order order, const Tensor& patterns);
void floats_of(Order order, const Tensor& keys, const Tensor& result);

/// Zeros share one key, and so do NaNs. This copies them over those of a sorted `result`, with
/// their own bits and in their order.
void restore_ties(Order order, const Tensor& patterns, const Tensor& result);

}  // namespace lanewise::detail::tensor
