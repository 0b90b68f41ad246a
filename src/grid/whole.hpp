// Sums over the cells of all ranks.
#pragma once

#include "lanewise/grid/communicator.hpp"

namespace lanewise::detail::grid {

/// Over the first `axes` axes of each rank's `values`. Floats are summed in fixed point, so neither
/// the split nor the device shows in the result, which every rank gets. It has derivatives.
Tensor sum_over_ranks(const Tensor& values, int axes, const Communicator& comm);

}  // namespace lanewise::detail::grid
