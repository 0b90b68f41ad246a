// The scheduler. It is a pure function, and takes time in proportion to the graph:
//
//   products       which products take the work around them into their kernels
//   cones, roots   which vertices are computed only once
//   clusters       which of those share a kernel; `lower` gives it a body
//   tiling         how lanes share that, and whether it takes several passes
//   parameters     what of it is code, and what arguments
#pragma once

#include "tensor/schedule/plan.hpp"

namespace lanewise::detail::tensor {

Plan schedule(const Graph& graph, const Machine& machine);

/// How many of its launches need code of their own.
std::size_t distinct_kernels(const Plan& plan);

}  // namespace lanewise::detail::tensor
