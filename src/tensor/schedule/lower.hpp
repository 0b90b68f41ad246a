// Turns some roots, and all that is computed on the way to them, into the body of one kernel.
#pragma once

#include "tensor/schedule/lowering.hpp"

namespace lanewise::detail::tensor {

/// The first root gives the kernel its axes. Given the `domain` of an earlier call, the axes in
/// `expanded` are written out index by index.
Lowered lower(const LoweringSource& source, std::span<const int> roots,
              std::vector<std::int64_t> domain = {}, AxisSet expanded = 0);

/// The work before a transform. The body has a store for each operand, which only marks its value.
Lowered lower_operands(const LoweringSource& source, int transform);
/// The work after one, which is the first root. Each root has one or two numbers for each of its
/// elements. A part of that element is a `position` step, whose `item` is 1 or 2.
Lowered lower_results(const LoweringSource& source, std::span<const int> roots);

}  // namespace lanewise::detail::tensor
