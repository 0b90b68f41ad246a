// A join whose pieces one kernel has just stored would only copy them.
#pragma once

#include "tensor/schedule/clusters.hpp"

namespace lanewise::detail::tensor {

/// Has that kernel store them in the join's memory instead, and removes the copy.
void remove_copies(const Graph& graph, const Roots& roots, std::vector<Cluster>& clusters);

}  // namespace lanewise::detail::tensor
