// Finds the integers that depend on nothing but the lane's number, such as a butterfly's partners.
#pragma once

#include <unordered_map>
#include <vector>

#include "ir/program.hpp"

namespace lanewise::detail::llvm_ir {

/// What each lane of a vector holds.
using Pattern = std::vector<Bits>;
using Patterns = std::unordered_map<ir::Value, Pattern>;

/// Only shuffles use them, so a program without one has none.
Patterns find_patterns(const ir::Program& program, int lanes);

}  // namespace lanewise::detail::llvm_ir
