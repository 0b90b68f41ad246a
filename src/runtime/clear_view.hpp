// Sets a view with any strides to zeros.
#pragma once

#include "lanewise/runtime/array_ref.hpp"

namespace lanewise::detail {

/// Only views of scalars can have gaps.
void clear_view(const ArrayRef& target);

}  // namespace lanewise::detail
