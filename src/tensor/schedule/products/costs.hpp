// Chooses the tiles of a product's kernel, and estimates its time, in the units of `work_of`.
#pragma once

#include "tensor/schedule/machine.hpp"
#include "tensor/schedule/products/lower.hpp"

namespace lanewise::detail::tensor {

void choose_tiles(ProductBody& body, const Machine& machine);

/// How much sooner a region is done by its body, which has its tiles, than by separate kernels.
/// For attention it includes what the saved memory is worth.
double gain_of(const Graph& graph, const Machine& machine, const Region& region,
               const ProductBody& body);

}  // namespace lanewise::detail::tensor
