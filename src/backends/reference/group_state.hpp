// The values and positions of the group of lanes that the interpreter is running.
#pragma once

#include <vector>

#include "runtime/driver/backend.hpp"

namespace lanewise::detail {

/// Positions in a group, in increasing order.
using Lanes = std::vector<int>;

struct GroupState {
  GroupState(const ir::Program& its_program, const Dispatch& its_dispatch, std::size_t count)
      : program(its_program),
        dispatch(its_dispatch),
        size(program.hardware_lanes != 0 ? program.hardware_lanes
                                         : static_cast<int>(dispatch.geometry.group.size())),
        values(new Bits[count * size]) {}

  /// One value or join, for each lane.
  Bits* operator[](ir::Value value) const {
    return &values[static_cast<std::size_t>(value) * size];
  }

  /// Coordinate `axis` of the element at row-major position `flat`.
  static std::int64_t coordinate(const Shape& shape, std::int64_t flat, int axis) {
    for (int later = shape.rank() - 1; later > axis; --later) flat /= shape[later];
    return flat % shape[axis];
  }
  std::int64_t index(std::int64_t of_group, int lane, int axis) const {
    const Geometry& geometry = dispatch.geometry;
    return coordinate(geometry.groups, of_group, axis) * geometry.group[axis] +
           coordinate(geometry.group, lane, axis);
  }

  const ir::Program& program;
  const Dispatch& dispatch;
  int size;
  std::unique_ptr<Bits[]> values;
  std::int64_t group = 0;   // Its row-major position in the launch, or in the hardware's grid.
  std::uint32_t phase = 1;  // Goes up at each barrier.
};

}  // namespace lanewise::detail
