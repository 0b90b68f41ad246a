// Recognises the weights that need only one pass over the scores.
#pragma once

#include "tensor/schedule/machine.hpp"
#include "tensor/schedule/products/form.hpp"

namespace lanewise::detail::tensor {

std::optional<Softmax> find_softmax(const ProductForm& form, const Machine& machine);

}  // namespace lanewise::detail::tensor
