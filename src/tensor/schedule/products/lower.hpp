// Turns a product, and the work around it, into the body of one kernel.
#pragma once

#include <functional>
#include <set>

#include "tensor/schedule/machine.hpp"
#include "tensor/schedule/products/body.hpp"

namespace lanewise::detail::tensor {

/// The vertices that one kernel is to compute.
struct Region {
  /// A product, and then maps that each read all of an earlier one, in the graph's order.
  std::vector<int> members;
  /// Those of them that are stored.
  std::vector<int> results = {};
  /// In attention: the first product, and the maps and reductions between it and the members.
  std::set<int> scores = {};
  /// The products' operands that are computed as they are loaded.
  std::set<int> factors = {};
};

/// Whether a view has each element of its vertex once.
bool is_permutation(const Graph& graph, const Input& input);

/// `may_compute` chooses the other maps and positions that are computed where they are used.
/// Nothing if the region makes no kernel.
std::optional<ProductBody> lower_product(const Graph& graph, const Machine& machine,
                                         const Region& region,
                                         const std::function<bool(int)>& may_compute);

}  // namespace lanewise::detail::tensor
