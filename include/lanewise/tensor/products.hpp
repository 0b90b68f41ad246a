// Matrix products. Their results repeat exactly on one device.
#pragma once

#include <string_view>

#include "lanewise/tensor/manipulation.hpp"

LANEWISE_EXPORT_BEGIN
namespace lanewise {

/// The options of `matmul`.
struct MatmulOptions {
  /// Lets a GPU round float32 inputs to TensorFloat-32, with 11 significant bits, for speed.
  bool tf32 = false;
  /// Uses Lanewise's own kernels even where cuBLASLt or OpenBLAS can be loaded.
  bool portable = false;
};

/// The product over the last two axes; the others broadcast. A tensor of rank 1 is a vector. The
/// 16-bit floats accumulate in float32, and integers wrap.
Tensor matmul(const Tensor& a, const Tensor& b, const MatmulOptions& options = {});

/// The sum of `conj(a) * b` along an axis, counted from the end; the others broadcast.
Tensor vecdot(const Tensor& a, const Tensor& b, int axis = -1);

/// The sum of products over the last `count` axes of `a` and the first of `b`, or over pairs of
/// axes. The result has the other axes of `a`, and then those of `b`.
Tensor tensordot(const Tensor& a, const Tensor& b, int count = 2);
Tensor tensordot(const Tensor& a, const Tensor& b, const Axes& of_a, const Axes& of_b);

/// NumPy's `einsum`, as in `einsum("bij,bjk->bik", {a, b})`. Operands are multiplied two at a time,
/// the pair with the smallest result first.
Tensor einsum(std::string_view subscripts, const std::vector<Tensor>& operands);

}  // namespace lanewise
LANEWISE_EXPORT_END
