// lavapipe 22.3 asks whether an address is the same in every lane by following each path back to
// its sources, and remembers no answer. For one that is computed from a launch's values by a hash
// or a math function, that takes for ever. The search ends at the first value that depends on the
// lane, so here and there such a chain is made to seem to.
#pragma once

#include <vector>

#include "ir/program.hpp"

namespace lanewise::detail::wgsl {

/// For each value, whether it must seem to depend on the lane.
std::vector<bool> find_chain_breaks(const ir::Program& program);

}  // namespace lanewise::detail::wgsl
