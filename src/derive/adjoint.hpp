// Reverse mode: a kernel that takes the cotangents of what its subject wrote to those of what it
// read.
#pragma once

#include "derive/log.hpp"

namespace lanewise::detail::derive {

/// It keeps the numbers of the subject's arrays until `finish`.
struct Adjoint {
  Program program;
  std::map<int, Slot> slots;
  bool has_gaps;  // In what it gives.
};

/// A parameter's cotangent is an `In`, an `Out` or an `InOut`, as its `Passage` says, and is
/// float32 for a 16-bit float unless it is only read. `has_gaps` is about those that are given.
Adjoint derive_adjoint(const Slices& slices, const LogPlan& plan, bool has_gaps);

}  // namespace lanewise::detail::derive
