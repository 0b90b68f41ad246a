// Adds a transform to the graph of tensors, with its derivatives.
#pragma once

#include "lanewise/tensor/tensor.hpp"
#include "tensor/graph/transform.hpp"

namespace lanewise::detail::fourier {

struct Request {
  tensor::Transform transform;
  /// At least one. A real axis is the last of them.
  std::vector<int> axes;
  bool portable;
};

/// `x` has elements, and the sizes and the type that the transform takes.
Tensor apply(const Request& request, const Tensor& x);

}  // namespace lanewise::detail::fourier
