// Finds the parts of a sweep that are worth a test for a cotangent of zero. A loop that keeps the
// least of many values gives zero to nearly all of them:
//
//   for k in range(n): least = min(least, distance(p, k))
//
// Its sweep need not go into `distance` for those, and can stop at the one that was least.
#pragma once

#include <map>

#include "derive/slices.hpp"

namespace lanewise::detail::derive {

/// Whether the cotangents of a loop's state are all that its sweep starts from, and may turn zero.
bool may_run_dry(const Slices& slices, Value loop);

/// The costly *cones* of a block, by their tips. A cone is an operand of a choice, and all that
/// gets its cotangent only through that, from the last to the first. No two overlap. They are
/// sought only in loops with checkpoints, since elsewhere a branch would keep lanes from sharing
/// their work.
std::map<Value, Block> find_cones(const Slices& slices, Value owner, const Block& block);

}  // namespace lanewise::detail::derive
