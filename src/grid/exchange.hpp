// Moves halos between ranks.
#pragma once

#include <functional>

#include "grid/halo.hpp"

namespace lanewise::detail::grid {

/// Fills the received sides of halos, and calls `meanwhile` to queue work that does not read them.
/// Corners at a boundary are right only after `fill_halos`. All grids have one shape and one set of
/// ranks.
void exchange_halos(std::span<const Halo> halos, const std::function<void()>& meanwhile);
/// The transpose: sends the received sides back, to be added to the cells that they copy, and
/// leaves zeros in them. It comes after `fold_halo`.
void return_halo(const Halo& halo);

/// The tensors of all ranks, along a new first axis. They have one shape and type.
Tensor gather_parts(const Tensor& x, const Communicator& comm);

}  // namespace lanewise::detail::grid
