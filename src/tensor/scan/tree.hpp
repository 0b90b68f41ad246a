// The carries of a chain, for a device whose groups cannot wait for each other. Small kernels build
// the same tree from the tiles' totals, so the bits are the same.
#pragma once

#include "tensor/scan/scanner.hpp"

namespace lanewise::detail::tensor {

/// `totals` is (rows, tiles, 1), after an axis for the parts unless the method is plain. This gives
/// the same for what comes up to the end of each tile.
Tensor carries_by_tree(const ScanForm& form, const Tensor& totals);

}  // namespace lanewise::detail::tensor
