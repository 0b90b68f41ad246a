// Memory of vectors, matrices or structs as a tensor.
#pragma once

#include "lanewise/tensor/tensor.hpp"

namespace lanewise::detail::tensor {

/// A view as numbers of one type. Unless the elements are scalars, each becomes a new last axis.
Tensor as_scalars(const ArrayRef& array, DType type);

}  // namespace lanewise::detail::tensor
