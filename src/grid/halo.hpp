// Fills halos from their boundaries.
#pragma once

#include <span>

#include "grid/grid_layout.hpp"

namespace lanewise::detail::grid {

/// The cells around a rank's interior that are wanted, and what they should hold.
struct Halo {
  const GridLayout* grid;
  ArrayRef cells;
  Triple width;
  Edges edges;

  /// Whether a side of the rank at `place` gets its cells in a message.
  bool is_received(const Triple& place, int axis, int side) const;
};

/// Fills the sides that are not received, corners included. All grids have one shape.
void fill_halos(std::span<const Halo> halos);

/// Launches the kernels that fill any halo of such cells, on a device that lacks better ones.
void launch_general_fills(const ArrayRef& cells);

/// The transpose: adds those sides to the cells that they copy, and leaves zeros in them.
void fold_halo(const Halo& halo);

/// Copies the stored sides of a grid's halo from one of its two arrays to the other.
void copy_stored_halo(const GridLayout& grid, const ArrayRef& to, const ArrayRef& from);

}  // namespace lanewise::detail::grid
