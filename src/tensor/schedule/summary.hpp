// Names a launch, says what it does, and counts its bytes.
#pragma once

#include "tensor/schedule/plan.hpp"
#include "tensor/schedule/products/body.hpp"
#include "tensor/schedule/tiling.hpp"

namespace lanewise::detail::tensor {

void summarise(const Graph& graph, const Tiled& tiled, const std::vector<ArrayInfo>& arrays,
               Launch& launch);
void summarise_product(const Graph& graph, Launch& launch);
void summarise_product(const ProductBody& body, Launch& launch);

}  // namespace lanewise::detail::tensor
