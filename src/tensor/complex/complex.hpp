// Complex tensors. One is a handle that counts pairs of a real node's elements, and its operations
// are made of real ones. So the graph, the scheduler and the derivatives know only real numbers:
//
//   a * b + 1   becomes   join(multiply_re(a0, a1, b0, b1) + 1, multiply_im(a0, a1, b0, b1))
#pragma once

#include <vector>

#include "lanewise/tensor/complex.hpp"
#include "tensor/defer/defer.hpp"
#include "tensor/operands/operands.hpp"

namespace lanewise::detail::tensor {

struct ComplexParts {
  Tensor re, im;
};

/// For reading at once. Where `z` is a join that is still pending, they are its operands, so a
/// chain of complex operations is a chain of real ones.
ComplexParts parts_of(const Tensor& z);
/// The reverse. Both have one shape, and the type of the result's parts.
Tensor joined(const Tensor& re, const Tensor& im);

/// Applies a function that treats the real and the imaginary part alike.
template <class Apply>
Tensor by_parts(const Tensor& z, const Apply& apply) {
  return as_one_operation([&] {
    const ComplexParts parts = parts_of(z);
    const Tensor re = apply(parts.re);
    return joined(re, apply(parts.im));
  });
}

/// In which operands meet, of which one is complex.
DType complex_meeting_type(std::span<const TensorOperand> operands);

// As the functions of real tensors. One operand, or `type`, is complex.

Tensor complex_map(Function function, std::vector<TensorOperand> operands);
Tensor complex_where(const Tensor& condition, const TensorOperand& a, const TensorOperand& b);
Tensor complex_astype(const Tensor& x, DType type);
void complex_assign(const Tensor& target, TensorOperand source, const char* action);

/// Over the last axis, which has elements. Neither overflows nor underflows on the way.
Tensor complex_prod(const Tensor& z);
Tensor complex_cumulative_prod(const Tensor& z);

}  // namespace lanewise::detail::tensor
