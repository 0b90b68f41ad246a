// What the calls on grids do instead while a derivative follows their cells.
//
// On several ranks, one cannot tell by itself whether the others' cells are followed. So there
// every call comes here while a derivative is being taken.
#pragma once

#include "grid/call.hpp"
#include "grid/planner.hpp"

namespace lanewise::detail::grid {

bool is_followed(const Call& call);
bool is_followed(const GridState& grid);

/// An `apply`, which is one step, or an `advance`.
void perform_call(StencilState& stencil, const Call& call, std::int64_t steps);
void perform_exchange(const GridState& grid);
/// As `gather_parts`.
Tensor perform_gather(const Tensor& x, const Communicator& comm);

}  // namespace lanewise::detail::grid
