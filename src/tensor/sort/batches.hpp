// A lane's loop over a stretch of a row.
#pragma once

#include "tensor/operands/kernels.hpp"

namespace lanewise::detail::tensor {

/// Calls `visit(place, value)` in order. A processor holds a load back behind stores to unknown
/// places, so several loads come first.
template <class Visit>
void each_in_row(const AnyArray& rows, const Value& row, const Value& begin, const Value& end,
                 const Visit& visit) {
  const auto take = [&](const Value& first, int count) {
    std::vector<Value> taken(count);
    for (int k = 0; k < count; ++k) taken[k] = rows(row, first + k);
    for (int k = 0; k < count; ++k) visit(first + k, taken[k]);
  };
  constexpr int batch = 8;
  const Value batches = (end - begin) / batch;
  for (const Value& k : range(batches)) take(begin + k * batch, batch);
  for (const Value& place : range(begin + batches * batch, end)) take(place, 1);
}

}  // namespace lanewise::detail::tensor
