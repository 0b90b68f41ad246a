// A lane's loop over a stretch of a row.
#pragma once

#include "tensor/job.hpp"

namespace lanewise::detail::tensor {

/// Calls `visit(place, value)` in order. A processor holds a load back behind stores to unknown
/// places, so several loads come first.
template <class Visit>
void each_in_row(const Job::Argument& rows, ir::Expr row, ir::Expr begin, ir::Expr end,
                 const Visit& visit) {
  const auto take = [&](ir::Expr first, int count) {
    std::vector<ir::Expr> taken(count);
    for (int k = 0; k < count; ++k) taken[k] = rows({row, first + k});
    for (int k = 0; k < count; ++k) visit(first + k, taken[k]);
  };
  constexpr int batch = 8;
  ir::Builder& out = *row.builder;
  const ir::Expr batches = (end - begin) / batch;
  out.for_(batches.like(0), batches, [&](ir::Expr k) { take(begin + k * batch, batch); });
  out.for_(begin + batches * batch, end, [&](ir::Expr place) { take(place, 1); });
}

}  // namespace lanewise::detail::tensor
