// Records one scheduled kernel in the kernel language.
#pragma once

#include "tensor/operands/kernels.hpp"
#include "tensor/schedule/form.hpp"

namespace lanewise::detail::tensor {

/// The body of a generic launch, whose arguments are those of a `Launch`.
void emit_kernel(const AnyLanes& lanes, const Form& form, const std::vector<AnyArray>& read,
                 const std::vector<AnyArray>& written, const std::vector<AnyArray>& sources,
                 const std::vector<Value>& sizes, const std::vector<Value>& numbers);

}  // namespace lanewise::detail::tensor
