// Follows values through operations and variables, but not through memory.
#pragma once

#include <vector>

#include "ir/program.hpp"

namespace lanewise::detail::passes {

/// For each instruction, whether it is one of `sources`, or is computed from one.
std::vector<bool> computed_from(const ir::Program& program, std::vector<ir::Value> sources);
/// For each instruction, whether it is one of `results`, or one of them is computed from it.
std::vector<bool> leading_to(const ir::Program& program, std::vector<ir::Value> results);

}  // namespace lanewise::detail::passes
