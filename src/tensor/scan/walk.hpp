// One lane's way along a chunk, an element at a time.
#pragma once

#include "tensor/scan/scanner.hpp"

namespace lanewise::detail::tensor {

/// The places from `begin` up to `end` of one column.
struct Chunk {
  Position at(const Value& place) const { return {row, place, column}; }

  Value row, column, begin, end;
};

/// The state at a position of an array of totals. Unless the method is plain, the array has the
/// parts on its first axis.
State load_state(const Scanner& scan, const AnyArray& totals, const Position& position);
void store_state(const Scanner& scan, const AnyArray& totals, const Position& position,
                 const State& state);

/// Returns the total of the chunk's elements.
State total_of(const Scanner& scan, const AnyArray& source, const Chunk& chunk);
/// Stores the running totals, which start from `carry`.
void walk(const Scanner& scan, const AnyArray& source, const AnyArray& result, const Chunk& chunk,
          const Carry& carry);

}  // namespace lanewise::detail::tensor
