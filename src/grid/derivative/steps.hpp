// Steps of a stencil as an operation that has derivatives.
#pragma once

#include "grid/derivative/sweep.hpp"

namespace lanewise::detail::grid {

/// Writes the interiors of the targets, and nothing else. One step has slots for its targets. More
/// steps have none, and update the first fields, which share no memory with other slots.
void perform_steps(const std::shared_ptr<StencilState>& stencil, std::vector<Slot> slots,
                   const Contents& contents, std::int64_t steps);

}  // namespace lanewise::detail::grid
