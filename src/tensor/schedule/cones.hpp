// A first pass over a graph, from its inputs on. A vertex's cone is the work that goes with it if
// it is computed in the kernel that reads it. This measures the cones, and cuts those that grow too
// long.
#pragma once

#include "tensor/graph/graph.hpp"
#include "tensor/schedule/machine.hpp"

namespace lanewise::detail::tensor {

struct Cone {
  /// It is computed once, by a kernel that may store it.
  bool is_root = false;
  /// It is far larger than its sources and than the results, so storing it is the last resort.
  bool is_vast = false;
  /// For one element. Each reader of a shared vertex counts an equal share of it.
  double work = 0, steps = 0;
  /// Where it ends: at memory, at roots, and at vertices that are read through several views.
  std::vector<int> inputs;
  /// How many reductions and products must have ended before it can start.
  int level = 0;
};

std::vector<Cone> measure_cones(const Graph& graph, const Machine& machine);

/// Of some of a cone's inputs: all, or those whose memory nothing else holds.
double input_bytes(const Graph& graph, const Cone& cone, bool only_unheld);

/// How many elements a reduction has for each result.
inline std::int64_t count_of(const Graph& graph, int reduction) {
  return graph.inputs_of(reduction)[0].view.shape.size() / graph[reduction].size();
}
/// Whether it is short enough to be written out, element by element, in the kernel that reads it.
bool is_listed(const Graph& graph, int reduction, const Cone& cone);

}  // namespace lanewise::detail::tensor
