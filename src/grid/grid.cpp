// A grid's handle, and its traffic with one rank's host.
#include "lanewise/grid/grid.hpp"

#include "core/host_copy.hpp"
#include "core/report.hpp"
#include "grid/complex_cells.hpp"
#include "grid/derivative/follow.hpp"
#include "grid/exchange.hpp"
#include "grid/grid_state.hpp"
#include "grid/ranks.hpp"
#include "lanewise/core/host_vector.hpp"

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
    bytes = host_vector<std::byte>(shape.size() * size_of(grid.dtype()));
    array = {bytes.data(), grid.dtype(), Layout::contiguous(shape)};
  }

  std::vector<std::byte> bytes;
  HostArray array{};
};

void copy(const HostArray& to, const HostArray& from) {
  copy_elements(to.origin, to.layout, from.origin, from.layout, size_of(to.type));
}

void scatter_cells(const GridState& grid, const Tensor& interior, const HostArray& whole,
                   int root) {
  if (grid.comm.size() == 1) return interior.write_host(whole);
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

void gather_cells(const GridState& grid, const Tensor& interior, const HostArray& whole, int root) {
  if (grid.comm.size() == 1) return interior.read_host(whole);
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

void exchange_cells(GridState& grid) {
  if (is_followed(grid)) return perform_exchange(grid);
  const std::vector<Halo> halos = {{&grid, grid.cells(), grid.halo, grid.edges}};
  exchange_halos(halos, [] {});
  fill_halos(halos);
}

}  // namespace
}  // namespace detail::grid

using namespace detail::grid;
using detail::HostArray;

Grid::Grid(const Device& device, const GridOptions& options)
    : state_(std::make_shared<GridState>(device.state(), options)) {
  GridState& grid = *state_;
  if (detail::is_complex(options.dtype))
    grid.complex = std::make_shared<ComplexCells>(grid, options);
  if (grid.comm.size() == 1) return;
  std::string key;
  add_to_key(key, grid.rank, grid.whole, grid.halo, dtype());
  add_edges_to_key(key, grid.edges);
  if (grid.comm.ranks()->agree_on(key)) return;
  throw ValueError(
      fmt::format("rank {} makes a grid of {} with the shape {} and the halo {}, and "
                  "another rank's options differ.",
                  grid.comm.rank(), to_string(dtype()), to_string(shape()), to_string(halo())),
      "give every rank the same options, with the shape of the whole grid.");
}

Shape Grid::shape() const { return to_shape(state_->whole, state_->rank); }
Shape Grid::halo() const { return to_shape(state_->halo, state_->rank); }
DType Grid::dtype() const { return state_->dtype(); }
Device Grid::device() const { return Device(state_->device); }
Shape Grid::origin() const { return to_shape(state_->origin, state_->rank); }

Tensor Grid::interior() const {
  if (state_->complex == nullptr) return state_->view(state_->interior());
  const Tensor all = padded();
  std::vector<detail::Subscript> inside;
  for (int axis = 0; axis < all.rank(); ++axis)
    inside.emplace_back(Slice{halo()[axis], all.shape()[axis] - halo()[axis]});
  return all.subscript(inside);
}

Tensor Grid::padded() const {
  return state_->complex != nullptr ? state_->complex->view() : state_->view(state_->padded());
}

void Grid::exchange() const {
  ComplexCells* const parts = state_->complex.get();
  if (parts == nullptr) return exchange_cells(*state_);
  parts->split();
  exchange_cells(parts->re);
  exchange_cells(parts->im);
  parts->join();
}

void Grid::scatter_host(const HostArray& host, int root) const {
  const GridState& grid = *state_;
  require_root(grid, root);
  HostArray whole = host;
  const auto check = [&] {
    detail::require_dtype(dtype(), host.type, "scatter");
    whole = host.as(shape());
  };
  grid.comm.size() == 1 ? check() : grid.comm.ranks()->check_on(root, check);
  scatter_cells(grid, interior(), whole, root);
}

std::size_t Grid::gathered_size(int root) const {
  return state_->comm.rank() == root ? shape().size() : 0;
}

void Grid::gather_host(const HostArray& whole, int root) const {
  require_root(*state_, root);
  detail::require_dtype(dtype(), whole.type, "gather");
  gather_cells(*state_, interior(), whole, root);
}

}  // namespace lanewise
