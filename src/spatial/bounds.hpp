// The box around points, as tensors.
#pragma once

#include "lanewise/tensor/tensor.hpp"

namespace lanewise::detail::spatial {

struct Bounding {
  Tensor low, high;
};
/// Of rows of coordinates. Without rows, both corners are 0.
Bounding bounding(const Tensor& points);

/// The same values without a derivative, which are copied only while one is being taken.
Tensor constant(const Tensor& x);

}  // namespace lanewise::detail::spatial
