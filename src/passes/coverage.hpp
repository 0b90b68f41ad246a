// Proves that a launch stores every element of an `Out` before it reads any, so that the array need
// not be cleared first.
#pragma once

#include <span>

#include "passes/interval.hpp"

namespace lanewise::detail::passes {

/// `ranges` are the prover's, for a launch of `lanes`.
bool stores_everything(const ir::Program& program, std::span<const Interval> ranges,
                       const Shape& lanes, int parameter, const Shape& shape);

}  // namespace lanewise::detail::passes
