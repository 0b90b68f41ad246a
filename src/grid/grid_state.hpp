// The memory behind a grid, and its place among the ranks.
#pragma once

#include <mutex>

#include "grid/partition.hpp"
#include "lanewise/grid/grid.hpp"
#include "runtime/device_state.hpp"

namespace lanewise::detail::grid {

/// Cells are arrays of three axes: the interior, inside a margin. The margin holds the halo, aligns
/// the rows, and has room for the deeper halo that several steps in one pass need.
class GridState {
 public:
  GridState(DeviceState& its_device, const GridOptions& options);

  ArrayRef cells() const;
  /// A second array like `cells`, for results that cannot be stored in place.
  ArrayRef spare();
  /// Makes the contents of the spare the grid's. The caller holds neither array.
  void accept_spare();

  /// A box of `array`, which is laid out like the cells, with three axes or with the grid's own.
  ArrayRef part(const ArrayRef& array, const Box& box) const;
  Tensor view(const Box& box) const;

  /// Whether other ranks have parts of this axis.
  bool is_split(int axis) const { return partition.parts()[axis] > 1; }

  DeviceState& device;
  const DType type;
  const int rank;
  const Triple whole;
  const Triple halo;
  const Edges edges;
  const Communicator comm;
  const Partition partition;
  const Triple origin;
  const Triple size;   // Of this rank's interior.
  const Triple depth;  // The deepest halo that fits. It is the same on every rank.
  const Triple margin;

 private:
  ArrayRef allocate() const;

  mutable std::mutex mutex_;
  ArrayRef cells_;
  ArrayRef spare_;
};

}  // namespace lanewise::detail::grid
