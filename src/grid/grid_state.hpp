// The memory behind a grid of real scalars: one plane of `Cells`.
#pragma once

#include <mutex>

#include "grid/grid_layout.hpp"

namespace lanewise::detail::grid {

class GridState : public GridLayout {
 public:
  GridState(DeviceState& its_device, const GridOptions& options, DType its_type,
            const Boundaries& boundaries);

  Box padded() const { return {Triple{} - halo, size + halo}; }

  ArrayRef cells() const;
  /// A second array like `cells`, for results that cannot be stored in place.
  ArrayRef spare();
  /// Makes the contents of the spare the grid's. The caller holds neither array.
  void accept_spare();

  /// A box of the cells, with the grid's own axes.
  Tensor view(const Box& box) const;

 private:
  ArrayRef zeros() const;

  mutable std::mutex mutex_;
  ArrayRef cells_;
  ArrayRef spare_;
};

}  // namespace lanewise::detail::grid
