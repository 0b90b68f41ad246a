// Turns an adjoint's atomics at fixed offsets from the lane into a kernel that gathers.
#pragma once

#include <set>

#include "derive/adjoint.hpp"

namespace lanewise::detail::derive {

/// It has a lane for each element of a cotangent, and writes all of it as an `Out`.
struct Gather {
  static constexpr int rows_of_strays = 8;

  Derivative kernel;
  std::vector<int> axes;  // The axis of the parameter that each axis of the launch runs along.
  /// Adds by atomics what is left, as at a clamped or periodic edge. It has the adjoint's lanes,
  /// but one for each `rows_of_strays` on the first axis.
  std::optional<Derivative> strays = {};
};

/// Takes out of `adjoint` what such a kernel can do for an array that it only adds to, if that
/// pays. `own` is for `ExcerptFinder`.
std::optional<Gather> extract_gather(Adjoint& adjoint, int array, const std::set<int>& own);

}  // namespace lanewise::detail::derive
