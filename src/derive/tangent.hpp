// Forward mode: a kernel that does all that its subject does, and the same to the tangents.
#pragma once

#include "derive/activity.hpp"
#include "derive/draft.hpp"

namespace lanewise::detail::derive {

struct Tangent {
  Derivative kernel;
  bool has_gaps;  // In what it writes.
};

/// The tangent of a parameter has its role, and is an `InOut` if its memory is aliased. `has_gaps`
/// is about those that are given.
Tangent derive_tangent(const Activity& activity, bool has_gaps);

}  // namespace lanewise::detail::derive
