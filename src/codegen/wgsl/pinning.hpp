// WGSL lets drivers fuse and reassociate, and they do: `(x + m) - m` becomes `x`. So a rounded
// result that meets another operation is pinned, by passing its bits through a zero that only the
// launch knows. On hardware, chains of `fma` that offer no algebra are left alone, and run at
// full speed.
//
// An integer whose sign is extended to 64 bits is pinned too: Mesa 22.3 narrows its comparison
// with a constant wrongly, so that `i64(3) <= 5` is false.
#pragma once

#include <vector>

#include "codegen/wgsl/signature.hpp"

namespace lanewise::detail::wgsl {

/// For each value, whether it must be pinned.
std::vector<bool> find_pinned(const ir::Program& program, const Features& features);

}  // namespace lanewise::detail::wgsl
