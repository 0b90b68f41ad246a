// WGSL promises that workgroup memory starts as zeros, and wgpu-native leaves it as it was.
#pragma once

#include "compute/foreign/wgsl/spelling.hpp"

namespace lanewise::detail::foreign::wgsl {

struct Clearing {
  /// Statements in which the lanes share the work, and then wait. The lane's index is `lane`.
  std::string statements;
  bool has_loops = false;
};

Clearing clear_variables(Semantics& semantics, const Spelling& spelling,
                         const std::vector<const Node*>& variables, std::uint64_t lanes);

}  // namespace lanewise::detail::foreign::wgsl
