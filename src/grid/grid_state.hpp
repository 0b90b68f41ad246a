// The memory behind a grid.
#pragma once

#include <mutex>

#include "grid/grid_layout.hpp"

namespace lanewise::detail::grid {

class ComplexCells;

class GridState : public GridLayout {
 public:
  GridState(DeviceState& its_device, const GridOptions& options);

  /// Of the grid that the user sees. `type` is that of these cells.
  DType dtype() const { return complex != nullptr ? promote(type, complex64) : type; }
  Box padded() const { return {Triple{} - halo, size + halo}; }

  ArrayRef cells() const;
  /// A second array like `cells`, for results that cannot be stored in place.
  ArrayRef spare();
  /// Makes the contents of the spare the grid's. The caller holds neither array.
  void accept_spare();

  /// A box of the cells, with the grid's own axes.
  Tensor view(const Box& box) const;

  /// Set if these are the real parts of a complex grid.
  std::shared_ptr<ComplexCells> complex;

 private:
  ArrayRef zeros() const;

  mutable std::mutex mutex_;
  ArrayRef cells_;
  ArrayRef spare_;
};

}  // namespace lanewise::detail::grid
