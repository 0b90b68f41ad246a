// The operations on tensors, each with its derivatives. `tensor::TensorObserver` describes them.
#pragma once

#include "gradient/operation.hpp"
#include "tensor/operands/observer.hpp"

namespace lanewise::detail::gradient {

using Given = std::span<const TensorOperand>;

Tensor perform_map(const tensor::Deferral& deferral, Given operands);
Tensor perform_complex_map(const tensor::Deferral& deferral, Given operands);
Tensor perform_reduction(tensor::Statistic statistic, const tensor::Deferral& deferral,
                         Given operands);
Tensor perform_scan(tensor::Reduction kind, const Tensor& x, int axis);
Tensor perform_product(const tensor::Deferral& deferral, Given operands);
Tensor perform_convolution(const Tensor& a, const Tensor& v, const tensor::Stretch& part);

// These only move elements.
Tensor perform_join(const tensor::Deferral& deferral, Given operands);
void perform_assignment(const Tensor& target, const TensorOperand& source);
Tensor perform_move(const Tensor& x, const Device& device);
Tensor perform_gather(const tensor::Selection& selection, tensor::Gather function);
void perform_scatter(const tensor::Selection& selection, const Tensor& values, bool adds);
Tensor perform_tally(const Tensor& bins, const Tensor& weights, std::int64_t count);

}  // namespace lanewise::detail::gradient
