// Matrix products. Their results repeat exactly on one device.
#pragma once

#include "lanewise/tensor/tensor.hpp"

namespace lanewise {

struct MatmulOptions {
  /// Lets a GPU round float32 inputs to TensorFloat-32, with 11 significant bits, for speed.
  bool tf32 = false;
  /// Uses Lanewise's own kernels even where cuBLASLt or OpenBLAS can be loaded.
  bool portable = false;
};

/// The product over the last two axes; the others broadcast. A tensor of rank 1 is a vector. The
/// 16-bit floats accumulate in float32, and integers wrap.
Tensor matmul(const Tensor& a, const Tensor& b, const MatmulOptions& options = {});

/// The sum of products along an axis, counted from the end; the others broadcast.
Tensor vecdot(const Tensor& a, const Tensor& b, int axis = -1);

}  // namespace lanewise
