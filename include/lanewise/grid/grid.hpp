// `Grid`: cells on one to three axes, inside a halo that boundaries or other ranks fill.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "lanewise/grid/cells.hpp"
#include "lanewise/grid/communicator.hpp"

LANEWISE_EXPORT_BEGIN
namespace lanewise {
namespace detail::grid {

class Cells;

/// A host array of a grid's whole cells, or of the numbers in them.
struct HostCells {
  template <class T>
  static HostCells at(T* origin, const Layout& layout, bool flat) {
    using Plain = std::remove_const_t<T>;
    return {const_cast<Plain*>(origin), &element_of<Plain>(), layout, flat};
  }
  static HostCells of(const HostArray& numbers) {
    return {numbers.origin, &scalar_element(numbers.type), numbers.layout, numbers.flat};
  }

  void* origin;
  const ElementType* element;
  Layout layout;
  bool flat = false;  // As for a `HostArray`.
};

template <AnyHostArray R>
HostCells host_cells(R& array) {
  if constexpr (HostRange<R>) {
    return HostCells::at(array.data(), Layout::contiguous(array.size()), true);
  } else if constexpr (EigenLike<R> || XtensorLike<R>) {
    return HostCells::of(host_array(array));
  } else {
    return HostCells::at(array.origin(), array.layout(), false);
  }
}

}  // namespace detail::grid

/// What a grid is made from.
struct GridOptions {
  /// Of the interior, over all ranks.
  Shape shape;
  /// The cells beyond each end of each axis. One number serves all axes; without any, none.
  Shape halo = {};
  /// A `GridOf` has a type of its own.
  DType dtype = float32;
  CellBoundaries boundary = {};
  /// The ranks to split the grid over.
  Communicator comm = {};
};

/// A handle to a grid. Copies share the cells, which start as zeros.
class Grid {
 public:
  Grid(const Device& device, const GridOptions& options);
  explicit Grid(const GridOptions& options) : Grid(default_device(), options) {}

  /// The size of the interior, over all ranks.
  Shape shape() const;
  /// The width of the halo on each axis.
  Shape halo() const;
  /// The type of the numbers in a cell. It throws for a struct.
  DType dtype() const;
  /// The device that holds this rank's cells.
  Device device() const;
  /// The global position of this rank's first interior cell.
  Shape origin() const;

  /// Views of this rank's cells, without and with the halo. Stencils keep them current. Vectors
  /// and matrices add their axes at the end. A struct has views only of its members.
  Tensor interior() const;
  Tensor padded() const;

  /// Fills the halo from the boundaries and the neighbouring ranks. Stencils do not need it.
  void exchange() const;

  /// Over the interior of all ranks, each of which gets a result whose bits do not depend on the
  /// split or the device. `values` stand for the cells: their first axes are those of `interior()`,
  /// and any others stay. With several ranks these wait.
  Tensor sum(const std::optional<Tensor>& values = {}) const;
  Tensor mean(const std::optional<Tensor>& values = {}) const;
  Tensor min(const std::optional<Tensor>& values = {}) const;
  Tensor max(const std::optional<Tensor>& values = {}) const;
  /// A value that all ranks have, at each of this rank's cells. Its gradient is a `sum`, which rank
  /// 0 gets, so that does not depend on the split either.
  Tensor broadcast(const Tensor& value) const;

  /// Replaces the whole interior by the host array of `root`. Other ranks' arrays are not read.
  template <detail::AnyHostArray R>
  void scatter(R&& host, int root = 0) const {
    scatter_host(detail::grid::host_cells(host), root);
  }
  /// The whole interior in row-major order on `root`, and nothing on other ranks. It waits.
  /// `T` is the type of the cells, or of the numbers in them.
  template <class T = float>
  std::vector<T> gather(int root = 0) const {
    const detail::ElementType& element = detail::element_of<T>();
    auto cells = detail::host_vector<detail::Staged<T>>(gathered_size(element, root));
    gather_host({cells.data(), &element, detail::Layout::contiguous(cells.size()), true}, root);
    return detail::unstage<T>(std::move(cells));
  }

  // A handle is never empty, so it is copied even when moved.
  Grid(const Grid&) = default;
  Grid& operator=(const Grid&) = default;
  ~Grid() = default;

  // Internal.
  Grid(const Device& device, const GridOptions& options, const detail::grid::CellType& cell);
  explicit Grid(std::shared_ptr<detail::grid::Cells> cells) : cells_(std::move(cells)) {}
  detail::grid::Cells& cells() const { return *cells_; }
  /// The member of a struct that lies within these bytes of it.
  std::shared_ptr<detail::grid::Cells> member_at(std::size_t offset, std::size_t size) const;
  void scatter_host(const detail::grid::HostCells& host, int root) const;
  void gather_host(const detail::grid::HostCells& host, int root) const;

 private:
  std::size_t gathered_size(const detail::ElementType& element, int root) const;

  std::shared_ptr<detail::grid::Cells> cells_;
};

/// A grid whose cells have any element type: a `Vec`, a `Mat` or a struct, as well as a number.
template <class T>
class GridOf : public Grid {
 public:
  GridOf(const Device& device, const GridOptions& options)
      : Grid(device, options, detail::grid::cell_type_of<T>()) {}
  explicit GridOf(const GridOptions& options) : GridOf(default_device(), options) {}

  /// As that of `Grid`, with whole cells unless another type is given.
  template <class Item = T>
  std::vector<Item> gather(int root = 0) const {
    return Grid::gather<Item>(root);
  }

  /// One member of a struct, as a grid that shares these cells: `grid.member(&State::density)`.
  template <class Member, std::same_as<T> Struct>
  GridOf<Member> member(Member Struct::* which) const {
    static_assert(
        requires { typename detail::Parts<T>::Host; },
        "lanewise: only a struct's members are grids. Fix: index the last axis of interior().");
    const T sample{};
    const auto offset =
        reinterpret_cast<const char*>(&(sample.*which)) - reinterpret_cast<const char*>(&sample);
    return GridOf<Member>(member_at(offset, sizeof(Member)));
  }

  // Internal.
  explicit GridOf(std::shared_ptr<detail::grid::Cells> cells) : Grid(std::move(cells)) {}
};

}  // namespace lanewise
LANEWISE_EXPORT_END
