#include "grid/partition.hpp"

#include <algorithm>
#include <limits>

#include "core/report.hpp"

namespace lanewise::detail::grid {

Partition::Partition(const Shape& shape, int ranks) : whole_(to_triple(shape, 1)) {
  if (ranks == 1) return;
  double least = std::numeric_limits<double>::infinity();
  // Among equals the first wins, which cuts the leading axes and keeps rows whole.
  for (int along_z = ranks; along_z > 0; --along_z) {
    if (ranks % along_z != 0) continue;
    for (int along_y = ranks / along_z; along_y > 0; --along_y) {
      if (ranks / along_z % along_y != 0) continue;
      const Triple parts = {along_z, along_y, ranks / along_z / along_y};
      if (std::ranges::any_of(axes, [&](int axis) { return parts[axis] > whole_[axis]; })) continue;
      double area = 0;
      for (const int axis : axes)
        area += (parts[axis] - 1.0) * whole_[(axis + 1) % 3] * whole_[(axis + 2) % 3];
      if (area >= least) continue;
      least = area;
      parts_ = parts;
    }
  }
  if (parts_ == Triple{1, 1, 1}) {
    throw ValueError(
        fmt::format("a grid of shape {} cannot be cut into {} boxes, one for each rank.",
                    to_string(shape), ranks),
        "use fewer ranks, or a larger grid.");
  }
}

Triple Partition::smallest() const {
  return {whole_[z] / parts_[z], whole_[y] / parts_[y], whole_[x] / parts_[x]};
}

Triple Partition::place_of(int rank) const {
  return {rank / parts_[x] / parts_[y], rank / parts_[x] % parts_[y], rank % parts_[x]};
}

int Partition::rank_at(const Triple& place) const {
  int rank = 0;
  for (const int axis : axes)
    rank = rank * parts_[axis] + (place[axis] + parts_[axis]) % parts_[axis];
  return rank;
}

Box Partition::box_of(int rank) const {
  const Triple place = place_of(rank);
  Box box{};
  for (const int axis : axes) {
    const auto start = [&](int part) {
      return whole_[axis] / parts_[axis] * part + std::min(part, whole_[axis] % parts_[axis]);
    };
    box.begin[axis] = start(place[axis]);
    box.end[axis] = start(place[axis] + 1);
  }
  return box;
}

}  // namespace lanewise::detail::grid
