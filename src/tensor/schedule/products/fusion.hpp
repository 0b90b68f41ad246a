// Finds the products that are best done in one kernel with the work around them.
#pragma once

#include <map>

#include "tensor/schedule/machine.hpp"
#include "tensor/schedule/products/body.hpp"

namespace lanewise::detail::tensor {

struct Fusions {
  /// All that the kernel of a product stores, that vertex first. None if that is the kernel of a
  /// later vertex.
  std::vector<int> results_with(int product) const;

  /// The same vertices, but each kernel's results are products. The last of them reads all the
  /// kernel's arrays, and comes before the readers of any. Vertices that are no longer computed are
  /// stored ones that nothing reads.
  Graph graph;
  /// By their last results.
  std::map<int, ProductBody> bodies = {};
};

Fusions fuse_products(const Graph& graph, const Machine& machine);

}  // namespace lanewise::detail::tensor
