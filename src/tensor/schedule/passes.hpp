// Cuts a reduction in two: a pass that leaves states in memory, and one that finishes them.
#pragma once

#include "tensor/schedule/body.hpp"

namespace lanewise::detail::tensor {

/// `first` has no phases. It becomes the first pass, and the second is returned. The states are
/// laid out over the axes in `order`, of which the second pass reduces those in `unfinished`.
Body split_passes(Body& first, std::vector<int> order, AxisSet unfinished,
                  std::vector<ArrayInfo>& arrays);

}  // namespace lanewise::detail::tensor
