// Records a product in tiles, with the work around it.
#pragma once

#include "tensor/operands/kernels.hpp"
#include "tensor/schedule/products/form.hpp"

namespace lanewise::detail::tensor {

/// The body of a generic launch, for the groups of a `TiledProduct` from `first` on.
void emit_product(const AnyLanes& lanes, const ProductForm& form, const std::vector<AnyArray>& read,
                  const std::vector<AnyArray>& written, const Value& first,
                  const std::vector<Value>& sizes, const std::vector<Value>& numbers);

}  // namespace lanewise::detail::tensor
