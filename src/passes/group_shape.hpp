// Chooses the size and the shape of a GPU's groups, where the kernel leaves them open.
#pragma once

#include "passes/passes.hpp"

namespace lanewise::detail::passes {

struct GroupShape {
  int threads;
  int row_threads;  // See `ir::Interface`.
};

GroupShape choose_group_shape(const Program& program, const Context& context);

}  // namespace lanewise::detail::passes
