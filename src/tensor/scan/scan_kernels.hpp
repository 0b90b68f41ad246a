// The kernels behind the cumulative functions. The axis is cut into chunks, and each starts from
// the total of those before it.
#pragma once

#include "tensor/scan/scanner.hpp"

namespace lanewise::detail::tensor {

/// A lane walks each chunk. `carries` has the running totals of all chunks but the last.
void scan_by_lanes(const Scan& scan, std::int64_t chunk, const std::optional<Tensor>& carries);

/// For a GPU and a short axis, in one launch: the lanes that walk a column's chunks share a group.
inline constexpr int column_chunks = 32;
void scan_by_columns(const Scan& scan);

/// A group takes each chunk of a row: the last axis has size 1.
void scan_by_groups(const Scan& scan);

}  // namespace lanewise::detail::tensor
