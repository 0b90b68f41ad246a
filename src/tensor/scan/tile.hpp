// The running totals of a tile of a row, which a group holds in its registers.
#pragma once

#include "tensor/scan/scanner.hpp"

namespace lanewise::detail::tensor {

/// A tile that has been scanned by itself.
struct ScannedTile {
  State total;
  /// Gives the thread's results.
  std::function<std::vector<Value>(const Carry& carry)> finish;
};

/// A thread's `values` are runs of `width` adjacent elements. All threads' first runs come first,
/// then their second ones, and so on.
ScannedTile scan_tile(const Scanner& scan, std::vector<Value> values, int width);

}  // namespace lanewise::detail::tensor
