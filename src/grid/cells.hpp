// The cells that a user sees. Each number in them has a *plane*, which is a grid of real scalars,
// and a stencil sees a field for each plane. So the schedules, the halos and the derivatives know
// nothing of complex numbers, vectors or structs, and never move a component that is not read.
#pragma once

#include <span>

#include "grid/grid_state.hpp"

namespace lanewise::detail::grid {

/// A tensor has a cell's numbers side by side. So while views exist, cells of several numbers are
/// also kept in that *joined* form, which is then the current one.
class Cells {
 public:
  /// `boundaries` has those of each plane.
  Cells(DeviceState& device, const GridOptions& options, CellType its_type,
        std::span<const Boundaries> boundaries);

  /// The plane that stands for all in what they share: the shape, the halo and the ranks.
  const GridState& geometry() const { return *planes[0]; }
  /// Throws for a struct, whose members may have several types.
  void require_numbers(const char* action) const;
  Tensor view(bool with_halo);

  /// Before and after work on the planes. The second is only for work that writes them.
  void split();
  void join();

  CellType type;
  std::vector<GridState*> planes;
  /// Of a struct. They own its planes.
  std::vector<std::shared_ptr<Cells>> members;

 private:
  /// With the halo, and one last axis for the planes.
  Tensor joined();
  Tensor stacked() const;

  std::vector<std::unique_ptr<GridState>> own_;
  std::mutex mutex_;
  ArrayRef joined_;
};

}  // namespace lanewise::detail::grid
