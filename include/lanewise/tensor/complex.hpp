// The parts of complex tensors. `real`, `imag`, `conj` and `angle` take real tensors too.
#pragma once

#include "lanewise/tensor/tensor.hpp"

LANEWISE_EXPORT_BEGIN
namespace lanewise {

/// The two parts as views, so a write to one changes `z`. A real tensor's imaginary part is
/// read-only zeros.
Tensor real(const Tensor& z);
Tensor imag(const Tensor& z);
/// The complex conjugate.
Tensor conj(const Tensor& z);
/// The angle in radians, from -pi to pi.
Tensor angle(const Tensor& z);

/// From real parts, which are broadcast together. One of them may be a number.
Tensor make_complex(detail::TensorOperand re, detail::TensorOperand im);

/// A view with a new last axis, which holds the real and the imaginary part.
Tensor view_as_real(const Tensor& z);
/// The reverse, of float32 or float64. It copies only if the pairs do not lie as complex numbers
/// do.
Tensor view_as_complex(const Tensor& x);

}  // namespace lanewise
LANEWISE_EXPORT_END
