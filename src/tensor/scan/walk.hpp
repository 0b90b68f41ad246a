// One lane's way along a chunk, an element at a time.
#pragma once

#include "tensor/scan/scan_kernels.hpp"

namespace lanewise::detail::tensor {

/// The places from `begin` up to `end` of one column.
struct Chunk {
  Position at(ir::Expr place) const { return {row, place, column}; }

  ir::Expr row, column, begin, end;
};

/// The state at a position of an array of totals. Unless the method is plain, the array has the
/// parts on its first axis.
State load_state(const Scan& scan, const Job::Argument& totals, const Position& position);

/// Returns the total of the chunk's elements.
State total_of(const Scan& scan, const Job::Argument& source, const Chunk& chunk);
/// Stores the running totals, which start from `carry`.
void walk(const Scan& scan, const Job::Argument& source, const Job::Argument& result,
          const Chunk& chunk, const Carry& carry);

}  // namespace lanewise::detail::tensor
