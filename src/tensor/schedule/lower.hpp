// Turns some roots, and all that is computed on the way to them, into the body of one kernel.
#pragma once

#include "tensor/schedule/body.hpp"
#include "tensor/schedule/cones.hpp"

namespace lanewise::detail::tensor {

/// Of the vertices inside one another in a kernel.
inline constexpr int most_depth = 600;

struct LoweringSource {
  const Graph& graph;
  const Machine& machine;
  const std::vector<Cone>& cones;
  /// For each vertex, the moment from which it counts as a root; and the moment that is meant.
  const std::vector<int>& root_since;
  int moment;
};

struct Lowered {
  /// It stores every root. Arrays are vertices, and numbers and gathers' sources are inputs.
  std::optional<Body> body;
  /// The sizes of the axes that the first root's elements are laid out on.
  std::vector<std::int64_t> domain;
  /// Without a body: a vertex that would have to be stored, or -1 if the roots do not go together.
  int obstacle = -1;
};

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
