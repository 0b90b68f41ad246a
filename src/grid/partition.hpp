// Cuts a grid into one box for each rank.
#pragma once

#include "grid/axes.hpp"

namespace lanewise::detail::grid {

/// It depends on the shape and the number of ranks alone, so grids of one shape line up.
class Partition {
 public:
  /// Takes the cuts with the least area. Throws `ValueError` if some rank would have no cell.
  Partition(const Shape& shape, int ranks);

  /// The boxes along each axis.
  const Triple& parts() const { return parts_; }
  /// The least size of a box on each axis. The others are at most one cell larger.
  Triple smallest() const;
  Triple place_of(int rank) const;
  /// The place wraps around.
  int rank_at(const Triple& place) const;
  Box box_of(int rank) const;

 private:
  Triple whole_;
  Triple parts_ = {1, 1, 1};
};

}  // namespace lanewise::detail::grid
