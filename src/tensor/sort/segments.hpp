// Sorts that one thread of a processor does alone, on a row or a segment that fits its cache: by a
// network where one serves, and else by digits. After a network, floats need `restore_ties`.
#pragma once

#include "tensor/operands/kernels.hpp"
#include "tensor/sort/order.hpp"

namespace lanewise::detail::tensor {

/// Threads that shared such a row would spend their time on passing its cache lines around.
inline constexpr std::int64_t longest_row_for_one_lane = 1 << 15;

/// Bit patterns, and perhaps where each started. Both are (rows, length).
struct Elements {
  Tensor patterns;
  std::optional<Tensor> positions;
};

void sort_each_row(Order order, const Tensor& patterns, const Elements& sorted);

/// In place. `sizes` is (rows, segments), and a row's segments follow one another.
void sort_each_segment(Order order, const Elements& elements, const Tensor& sizes);

}  // namespace lanewise::detail::tensor
