// The atomics of an adjoint that add at fixed offsets from the lane.
#pragma once

#include "derive/excerpt.hpp"

namespace lanewise::detail::derive {

/// `index(axis) + offset`, or only `offset` if `axis` is -1. It is not sure if the index may be
/// clamped, wrapped or anything else.
struct Guess {
  int axis;
  std::int64_t offset;
  bool is_sure = true;
};

struct Tap {
  Value atomic;
  std::vector<Guess> indices;
  Excerpt excerpt = {};
};

/// Writes out the short loops that add to an array, whose offsets then are constants.
Program unroll_sums(const Program& program, int array);
/// Those of one array. They all take each axis of the launch once, and on the same axis of the
/// array.
std::vector<Tap> find_taps(const ExcerptFinder& finder, int array);

}  // namespace lanewise::detail::derive
