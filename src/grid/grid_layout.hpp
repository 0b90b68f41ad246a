// Where a grid's cells are: in their array, and among the ranks.
#pragma once

#include "grid/partition.hpp"
#include "lanewise/grid/grid.hpp"
#include "runtime/device/device_state.hpp"

namespace lanewise::detail::grid {

/// Cells are arrays of three axes: the interior, inside a margin. The margin holds the halo, aligns
/// the rows, and has room for the deeper halo that several steps in one pass need.
struct GridLayout {
  /// The type and the boundaries are those of one plane, in place of the options' own.
  GridLayout(DeviceState& its_device, const GridOptions& options, DType its_type,
             const Boundaries& boundaries);
  /// Other cells at the same places as those of `like`.
  GridLayout(GridLayout like, DType its_type, const Triple& its_halo, const Edges& its_edges);

  /// Memory for the cells, which is not cleared.
  ArrayRef allocate() const;
  /// A box of `array`, which is laid out like the cells.
  ArrayRef part(const ArrayRef& array, const Box& box) const;
  Box interior() const { return {{}, size}; }

  /// Whether other ranks have parts of this axis.
  bool is_split(int axis) const { return partition.parts()[axis] > 1; }
  /// Whether this rank's cells reach that end of the whole grid.
  bool is_outermost(int axis, int side) const {
    return side == 0 ? origin[axis] == 0 : origin[axis] + size[axis] == whole[axis];
  }
  /// The shape of an array that holds the interior and the margins.
  Triple least_extent() const;

  DeviceState& device;
  DType type;
  int rank;
  Triple whole;
  Triple halo;
  Edges edges;
  Communicator comm;
  Partition partition;
  Triple origin;
  Triple size;     // Of this rank's interior.
  Triple depth{};  // The deepest halo that fits. It is the same on every rank.
  Triple margin{};
  Triple extent{};  // Of the array.

 private:
  void add_margins();
};

}  // namespace lanewise::detail::grid
