// A second pass, from the results back, which chooses for each vertex between computing it once and
// computing it again wherever it is read.
#pragma once

#include "tensor/schedule/cones.hpp"

namespace lanewise::detail::tensor {

struct Roots {
  std::vector<Cone> cones;
  /// Whether a vertex is needed after the plan. Such a root is stored even if no kernel reads it,
  /// and such memory is not reused.
  std::vector<bool> outlives;
};

Roots choose_roots(const Graph& graph, const Machine& machine);

}  // namespace lanewise::detail::tensor
