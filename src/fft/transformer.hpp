// Runs the transforms of the tensors' plans.
#pragma once

#include "tensor/graph/transform.hpp"

namespace lanewise::detail::fourier {

/// For `Transform::prepare`.
std::unique_ptr<tensor::Transformer> prepare(DeviceState& device,
                                             const tensor::PlannedTransform& transform);

}  // namespace lanewise::detail::fourier
