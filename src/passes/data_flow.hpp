// Follows values through operations, blocks and calls, but not through memory.
#pragma once

#include <vector>

#include "ir/joins.hpp"

namespace lanewise::detail::passes {

/// For each node, whether it is one of `pending`, or a path along `next` leads from one to it.
std::vector<bool> reachable(const std::vector<std::vector<ir::Value>>& next,
                            std::vector<ir::Value> pending);

/// For each instruction and join, whether it is one of `sources`, or is computed from one.
std::vector<bool> computed_from(const ir::Program& program, const ir::Joins& joins,
                                std::vector<ir::Value> sources);
/// For each instruction and join, whether it is one of `results`, or one of them is computed from
/// it.
std::vector<bool> leading_to(const ir::Program& program, const ir::Joins& joins,
                             std::vector<ir::Value> results);

}  // namespace lanewise::detail::passes
