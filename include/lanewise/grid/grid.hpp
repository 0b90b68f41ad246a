// `Grid`: cells on one to three axes, inside a halo that boundaries or other ranks fill.
#pragma once

#include <memory>
#include <vector>

#include "lanewise/grid/communicator.hpp"
#include "lanewise/lang/boundary.hpp"

namespace lanewise {
namespace detail::grid {

class GridState;

}  // namespace detail::grid

struct GridOptions {
  /// Of the interior, over all ranks.
  Shape shape;
  /// The cells beyond each end of each axis. One number serves all axes; without any, none.
  Shape halo = {};
  DType dtype = float32;
  Boundaries boundary = {};
  /// The ranks to split the grid over.
  Communicator comm = {};
};

/// A handle to a grid. Copies share the cells, which start as zeros.
class Grid {
 public:
  Grid(const Device& device, const GridOptions& options);
  explicit Grid(const GridOptions& options) : Grid(default_device(), options) {}

  /// Of the interior, over all ranks.
  Shape shape() const;
  Shape halo() const;
  DType dtype() const;
  Device device() const;
  /// The global position of this rank's first interior cell.
  Shape origin() const;

  /// Views of this rank's cells, without and with the halo. Stencils keep them current.
  Tensor interior() const;
  Tensor padded() const;

  /// Fills the halo from the boundaries and the neighbouring ranks. Stencils do not need it.
  void exchange() const;

  /// Replaces the whole interior by the host array of `root`. Other ranks' arrays are not read.
  template <detail::AnyHostArray R>
  void scatter(R&& host, int root = 0) const {
    scatter_host(detail::host_array(host), root);
  }
  /// The whole interior in row-major order on `root`, and nothing on other ranks. It waits.
  template <detail::Numeric T = float>
  std::vector<T> gather(int root = 0) const {
    auto cells = detail::host_vector<detail::Staged<T>>(gathered_size(root));
    gather_host({cells.data(), dtype_of<T>, detail::Layout::contiguous(shape())}, root);
    return detail::unstage<T>(std::move(cells));
  }

  // A handle is never empty, so it is copied even when moved.
  Grid(const Grid&) = default;
  Grid& operator=(const Grid&) = default;
  ~Grid() = default;

  // Internal.
  detail::grid::GridState& state() const { return *state_; }
  void scatter_host(const detail::HostArray& host, int root) const;
  void gather_host(const detail::HostArray& whole, int root) const;

 private:
  std::size_t gathered_size(int root) const;

  std::shared_ptr<detail::grid::GridState> state_;
};

}  // namespace lanewise
