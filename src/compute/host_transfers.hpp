// Uploads and downloads whose host side may be the array's own memory, as that of a pinned or
// imported array can be. They act as if the source were copied first.
#pragma once

#include "lanewise/runtime/array_ref.hpp"

namespace lanewise::detail {

/// Both sides are contiguous.
LANEWISE_EXPORT void write_from_host(const ArrayRef& target, const void* source);
void read_to_host(void* target, const ArrayRef& source);

}  // namespace lanewise::detail
