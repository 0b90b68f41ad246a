// Puts roots together into kernels, and those in order.
#pragma once

#include "tensor/schedule/body.hpp"
#include "tensor/schedule/products/fusion.hpp"
#include "tensor/schedule/roots.hpp"
#include "tensor/schedule/transforms.hpp"

namespace lanewise::detail::tensor {

struct Cluster {
  std::vector<int> roots;
  /// It stores only the roots that something else needs. A product or a transform has none.
  std::optional<Body> body;
  /// Set if the first root is a transform.
  std::optional<TransformBodies> ends = {};
};

std::vector<Cluster> find_clusters(const Fusions& fusions, const Machine& machine,
                                   const Roots& roots);

}  // namespace lanewise::detail::tensor
