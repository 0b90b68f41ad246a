// Binary search, for `searchsorted` and for histograms.
#pragma once

#include "lanewise/tensor/sorting.hpp"

namespace lanewise::detail::tensor {

/// `searchsorted` on checked arguments, with any integer type for the result.
Tensor search(const Tensor& sorted, const Tensor& values, Side side, DType result_type);

}  // namespace lanewise::detail::tensor
