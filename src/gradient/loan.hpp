// Runs a function as one operation of another library.
#pragma once

#include "lanewise/gradient/core.hpp"

namespace lanewise::detail::gradient {

/// The arguments are fresh imports that nothing writes meanwhile, so work on them is deferred and
/// fused as usual. The function may only read them. Each result is contiguous, and shares its
/// memory with nothing.
LANEWISE_EXPORT Tensors call_on_loan(const TensorFunction& function, const Tensors& arguments);

}  // namespace lanewise::detail::gradient
