// Scans across the lanes of a group: the building block of users' and the library's kernels.
#pragma once

#include <vector>

#include "ir/builder.hpp"

namespace lanewise::detail::ir {

/// What never changes a result of `add`, `mul`, `min` or `max`. For a float sum that is -0.
Number identity_of(Op combine, DType type);

struct GroupScan {
  Expr inclusive, exclusive, total;
};

/// Scans each of `values` over the group's lanes in row-major order. The order of combining depends
/// only on the group's size, so `subgroup_size`, which may be 1, changes nothing but the speed.
/// All lanes must reach it, and in a loop a barrier must come between one call and the next.
std::vector<GroupScan> scan_group(Builder& out, Op combine, const std::vector<Expr>& values,
                                  int subgroup_size);

/// Adds a shared array of one axis, which is not cleared.
int add_shared(Builder& out, DType type, std::int64_t size);

}  // namespace lanewise::detail::ir
