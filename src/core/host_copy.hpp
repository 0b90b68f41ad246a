// Copies between strided views of host memory.
#pragma once

#include <cstddef>
#include <vector>

#include "lanewise/core/layout.hpp"

namespace lanewise::detail {

/// The layouts have one shape. Each pointer is its view's origin, and offsets are ignored.
void copy_elements(void* target, const Layout& to, const void* source, const Layout& from,
                   int element_bytes);

/// The elements in row-major order: `origin` itself if they already are, else a copy in `spare`.
LANEWISE_EXPORT const void* packed_elements(const void* origin, const Layout& layout,
                                            int element_bytes, std::vector<std::byte>& spare);

}  // namespace lanewise::detail
