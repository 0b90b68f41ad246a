// Clears and copies of contiguous arrays, on this thread's stream.
#pragma once

#include "lanewise/runtime/array_ref.hpp"

namespace lanewise::detail {

void clear_array(const ArrayRef& target);
/// Both are on one device and have the same size. They may overlap.
void copy_array(const ArrayRef& target, const ArrayRef& source);
/// Has finished with `source` when it returns.
void upload_array(const ArrayRef& target, const void* source);
/// Waits, and throws any fault of the work before it.
void download_array(void* target, const ArrayRef& source);

}  // namespace lanewise::detail
