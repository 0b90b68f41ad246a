// A condition on a tensor's values, which the host does not wait to learn.
#pragma once

#include <string>

#include "lanewise/tensor/tensor.hpp"

namespace lanewise::detail::tensor {

/// A copy of `result`. If `holds` is false anywhere, reading that copy, or the next wait, throws a
/// `KernelFault`.
Tensor requiring(const Tensor& holds, const Tensor& result, const std::string& problem);

}  // namespace lanewise::detail::tensor
