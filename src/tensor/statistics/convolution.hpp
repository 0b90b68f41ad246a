// The one operation behind `convolve`, `correlate` and their derivatives.
#pragma once

#include "lanewise/tensor/tensor.hpp"

namespace lanewise::detail::tensor {

/// Some elements of a full convolution. They may lie outside it, where it is 0.
struct Stretch {
  std::int64_t start, count;
};

/// Of two real vectors with one type.
Tensor convolution(const Tensor& a, const Tensor& v, Stretch part);

}  // namespace lanewise::detail::tensor
