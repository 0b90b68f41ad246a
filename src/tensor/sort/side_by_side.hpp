// How a processor sorts many short rows: each lane of a vector has a row, and all go through one
// sorting network, Batcher's merge exchange.
#pragma once

#include "tensor/sort/order.hpp"

namespace lanewise::detail::tensor {

/// `patterns` is (rows, length).
bool can_sort_side_by_side(Order order, const Tensor& patterns, bool positions);
void sort_side_by_side(Order order, const Tensor& patterns, const Tensor& result, bool positions);

}  // namespace lanewise::detail::tensor
