// A grid's handle, and its traffic with one rank's host.
#include "lanewise/grid/grid.hpp"

#include "core/host_copy.hpp"
#include "core/report.hpp"
#include "grid/cells.hpp"
#include "grid/derivative/follow.hpp"
#include "grid/exchange.hpp"
#include "grid/ranks.hpp"
#include "lanewise/core/host_vector.hpp"
#include "runtime/variants/stored_code.hpp"
#include "runtime/work/transfers.hpp"

namespace lanewise {
namespace detail::grid {
namespace {

void require_root(const GridState& grid, int root) {
  if (root >= 0 && root < grid.comm.size()) return;
  throw ValueError(
      fmt::format("the root is {}, but the grid's ranks are 0 to {}.", root, grid.comm.size() - 1),
      "name one of them.");
}

/// The part of a host array of the whole grid that belongs to `rank`.
HostArray part_for(const GridState& grid, const HostArray& host, int rank) {
  const Box box = grid.partition.box_of(rank);
  const Shape begin = to_shape(box.begin, grid.rank);
  auto* origin = static_cast<std::byte*>(host.origin);
  for (int axis = 0; axis < grid.rank; ++axis)
    origin += begin[axis] * host.layout.strides[axis] * size_of(host.type);
  return {origin, host.type, {to_shape(box.end - box.begin, grid.rank), host.layout.strides}};
}

/// Host memory for the cells of one rank, in row-major order.
struct Packed {
  Packed(const GridState& grid, int rank) {
    const Box box = grid.partition.box_of(rank);
    const Shape shape = to_shape(box.end - box.begin, grid.rank);
    bytes = host_vector<std::byte>(shape.size() * size_of(grid.type));
    array = {bytes.data(), grid.type, Layout::contiguous(shape)};
  }

  std::vector<std::byte> bytes;
  HostArray array{};
};

void copy(const HostArray& to, const HostArray& from) {
  copy_elements(to.origin, to.layout, from.origin, from.layout, size_of(to.type));
}

/// Moves the interior by plain copies of the whole plane, for a device that cannot compile the
/// kernel which would pick it out.
void move_through_host(const GridState& grid, const HostArray& host, bool is_upload) {
  const ArrayRef cells = grid.cells();
  std::vector<std::byte> bytes = host_vector<std::byte>(bytes_in(cells));
  download_array(bytes.data(), cells);
  const Layout inside = grid.part(cells, grid.interior()).layout;
  const HostArray interior{
      bytes.data() + inside.offset * size_of(grid.type),
      grid.type,
      {to_shape(inside.shape, grid.rank), to_shape(inside.strides, grid.rank)}};
  if (!is_upload) return copy(host, interior);
  copy(interior, host);
  upload_array(cells, bytes.data());
}

void scatter_plane(const GridState& grid, const HostArray& whole, int root) {
  const Tensor interior = grid.view(grid.interior());
  if (grid.comm.size() == 1)
    return lacks_compiler(grid.device) ? move_through_host(grid, whole, true)
                                       : interior.write_host(whole);
  Ranks& ranks = *grid.comm.ranks();
  ranks.together([&] {
    if (ranks.rank() != root) {
      Packed own(grid, ranks.rank());
      ranks.receive(root, 0, own.bytes);
      ranks.wait();
      return interior.write_host(own.array);
    }
    for (int other = 0; other < ranks.size(); ++other) {
      if (other == root) continue;
      const Packed theirs(grid, other);
      copy(theirs.array, part_for(grid, whole, other));
      ranks.send(other, 0, theirs.bytes);
      ranks.wait();
    }
    interior.write_host(part_for(grid, whole, root));
  });
}

void gather_plane(const GridState& grid, const HostArray& whole, int root) {
  const Tensor interior = grid.view(grid.interior());
  if (grid.comm.size() == 1)
    return lacks_compiler(grid.device) ? move_through_host(grid, whole, false)
                                       : interior.read_host(whole);
  require_exportable(*interior.evaluated().allocation);
  Ranks& ranks = *grid.comm.ranks();
  ranks.together([&] {
    if (ranks.rank() != root) {
      const Packed own(grid, ranks.rank());
      interior.read_host(own.array);
      ranks.send(root, 0, own.bytes);
      return ranks.wait();
    }
    interior.read_host(part_for(grid, whole, root));
    for (int other = 0; other < ranks.size(); ++other) {
      if (other == root) continue;
      Packed theirs(grid, other);
      ranks.receive(other, 0, theirs.bytes);
      ranks.wait();
      copy(part_for(grid, whole, other), theirs.array);
    }
  });
}

void exchange_plane(GridState& grid) {
  if (is_followed(grid)) return perform_exchange(grid);
  const std::vector<Halo> halos = {{&grid, grid.cells(), grid.halo, grid.edges}};
  exchange_halos(halos, [] {});
  fill_halos(halos);
}

/// The shape of a host array with these elements that holds the whole interior.
Shape host_shape(const Cells& cells, const ElementType& element, const char* action) {
  const CellType& cell = cells.type;
  Shape shape = to_shape(cells.geometry().whole, cells.geometry().rank);
  if (cell.members.empty() && element.is_number()) {
    require_dtype(cell.dtype, element.dtype(), action);
    for (const std::int64_t size : cell.shape) shape.push_back(size);
  } else if (element != cell.element) {
    throw TypeError(fmt::format("{}: the grid holds {}, and the host side {}.", action,
                                cell.element.name, element.name),
                    "use the same type.");
  }
  return shape;
}

/// Where each plane's numbers are in a host array. Throws unless that suits the grid.
std::vector<HostArray> planes_in(const Cells& cells, const HostCells& host, const char* action) {
  const Layout layout = HostArray{host.origin, uint8, host.layout, host.flat}
                            .as(host_shape(cells, *host.element, action))
                            .layout;
  const int rank = cells.geometry().rank;
  const std::vector<Field>& fields = host.element->fields;
  std::vector<HostArray> planes;
  for (std::size_t k = 0; k < cells.planes.size(); ++k) {
    const Field& field = fields[k % fields.size()];
    auto* origin = static_cast<std::byte*>(host.origin) + field.offset;
    auto number = static_cast<std::int64_t>(k / fields.size());
    for (int axis = layout.shape.rank() - 1; axis >= rank; number /= layout.shape[axis--])
      origin += number % layout.shape[axis] * layout.strides[axis] * host.element->size;
    Layout own;
    for (int axis = 0; axis < rank; ++axis) {
      own.shape.push_back(layout.shape[axis]);
      own.strides.push_back(layout.strides[axis] * host.element->size / size_of(field.type));
    }
    planes.push_back({origin, field.type, own});
  }
  return planes;
}

}  // namespace
}  // namespace detail::grid

using namespace detail::grid;
using detail::HostArray;

Grid::Grid(const Device& device, const GridOptions& options)
    : Grid(device, options, CellType::of_number(options.dtype)) {}

Grid::Grid(const Device& device, const GridOptions& options, const CellType& cell) {
  if (options.dtype != float32 && (options.dtype != cell.dtype || !cell.members.empty())) {
    throw TypeError(fmt::format("a grid of {} is given the dtype {}.", cell.element.name,
                                to_string(options.dtype)),
                    "leave the dtype out.");
  }
  cells_ = std::make_shared<Cells>(device.state(), options, cell,
                                   options.boundary.for_each_field(cell, options.shape.rank()));
  const GridState& grid = cells_->geometry();
  if (grid.comm.size() == 1) return;
  std::string key;
  add_to_key(key, grid.rank, grid.whole, grid.halo);
  for (const GridState* plane : cells_->planes) {
    add_to_key(key, plane->type);
    add_edges_to_key(key, plane->edges);
  }
  if (grid.comm.ranks()->agree_on(key)) return;
  throw ValueError(
      fmt::format("rank {} makes a grid of {} with the shape {} and the halo {}, and "
                  "another rank's options differ.",
                  grid.comm.rank(), cell.element.name, to_string(shape()), to_string(halo())),
      "give every rank the same options, with the shape of the whole grid.");
}

Shape Grid::shape() const { return to_shape(cells_->geometry().whole, cells_->geometry().rank); }
Shape Grid::halo() const { return to_shape(cells_->geometry().halo, cells_->geometry().rank); }
Device Grid::device() const { return Device(cells_->geometry().device); }
Shape Grid::origin() const { return to_shape(cells_->geometry().origin, cells_->geometry().rank); }

DType Grid::dtype() const {
  cells_->require_numbers("dtype");
  return cells_->type.dtype;
}

Tensor Grid::interior() const { return cells_->view(false); }
Tensor Grid::padded() const { return cells_->view(true); }

std::shared_ptr<Cells> Grid::member_at(std::size_t offset, std::size_t size) const {
  std::size_t first = 0;
  for (const std::shared_ptr<Cells>& member : cells_->members) {
    if (cells_->type.element.fields[first].offset - offset < size) return member;
    first += member->planes.size();
  }
  throw ValueError(
      fmt::format("the cells of a grid of {} have no such member.", cells_->type.element.name),
      "name one that LANEWISE_STRUCT lists.");
}

void Grid::exchange() const {
  cells_->split();
  for (GridState* plane : cells_->planes) exchange_plane(*plane);
  cells_->join();
}

void Grid::scatter_host(const HostCells& host, int root) const {
  const GridState& grid = cells_->geometry();
  require_root(grid, root);
  std::vector<HostArray> planes(cells_->planes.size());
  const auto check = [&] { planes = planes_in(*cells_, host, "scatter"); };
  grid.comm.size() == 1 ? check() : grid.comm.ranks()->check_on(root, check);
  cells_->split();
  for (std::size_t k = 0; k < planes.size(); ++k)
    scatter_plane(*cells_->planes[k], planes[k], root);
  cells_->join();
}

std::size_t Grid::gathered_size(const detail::ElementType& element, int root) const {
  const Shape whole = host_shape(*cells_, element, "gather");
  return cells_->geometry().comm.rank() == root ? whole.size() : 0;
}

void Grid::gather_host(const HostCells& host, int root) const {
  require_root(cells_->geometry(), root);
  std::vector<HostArray> planes(cells_->planes.size());
  if (cells_->geometry().comm.rank() == root) planes = planes_in(*cells_, host, "gather");
  cells_->split();
  for (std::size_t k = 0; k < planes.size(); ++k) gather_plane(*cells_->planes[k], planes[k], root);
}

}  // namespace lanewise
