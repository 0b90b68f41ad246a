// Moves halos between ranks.
#pragma once

#include <functional>

#include "grid/halo.hpp"

namespace lanewise::detail::grid {

/// Fills the received sides of halos, and calls `meanwhile` to queue work that does not read them.
/// Corners at a boundary are right only after `fill_halos`. All grids have one shape and one set of
/// ranks.
void exchange_halos(std::span<const Halo> halos, const std::function<void()>& meanwhile);

}  // namespace lanewise::detail::grid
