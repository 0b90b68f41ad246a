#include "grid/grid_state.hpp"

#include <algorithm>

#include "core/report.hpp"
#include "runtime/submit.hpp"
#include "runtime/transfers.hpp"
#include "tensor/graph/storage.hpp"

namespace lanewise::detail::grid {
namespace {

/// Positions are int32, and schedules overshoot a little.
constexpr std::int64_t longest_axis = 2'000'000'000;

int checked_rank(const GridOptions& options) {
  const Shape& shape = options.shape;
  const Shape& halo = options.halo;
  const int rank = shape.rank();
  if (rank < 1 || rank > 3 || std::ranges::min(shape) < 0) {
    throw ValueError(fmt::format("a grid cannot have the shape {}.", to_string(shape)),
                     "give one, two or three sizes, none of them negative.");
  }
  if ((halo.rank() > 1 && halo.rank() != rank) || (halo.rank() > 0 && std::ranges::min(halo) < 0)) {
    throw ValueError(fmt::format("a grid of shape {} cannot have the halo {}.", to_string(shape),
                                 to_string(halo)),
                     "give one width for all axes or one for each, none of them negative.");
  }
  for (int axis = 0; axis < rank; ++axis) {
    const std::int64_t width = halo.rank() == 0 ? 0 : halo[halo.rank() == 1 ? 0 : axis];
    if (width <= (longest_axis - shape[axis]) / 2 && shape[axis] <= longest_axis) continue;
    throw ValueError(
        fmt::format("a grid of shape {} and halo {} has more than {} cells on one axis.",
                    to_string(shape), to_string(halo), longest_axis),
        "use a smaller grid.");
  }
  return rank;
}

Triple halo_of(const GridOptions& options) {
  Shape halo = options.halo;
  while (halo.rank() < options.shape.rank()) halo.push_back(halo.rank() == 0 ? 0 : halo[0]);
  return to_triple(halo, 0);
}

Boundary checked(const Boundary& boundary, DType type) {
  if (is_negating(boundary) && type == bool_)
    throw TypeError("a grid of bool has a mirror with the sign -1.", "use mirror(1).");
  if (rule_of(boundary).kind != BoundaryRule::Kind::constant) return boundary;
  if (!fits(rule_of(boundary).value, type)) {
    throw ValueError(fmt::format("a grid of {} cannot hold the boundary value {}.",
                                 lanewise::to_string(type), to_string(rule_of(boundary).value)),
                     "give a constant of the grid's type.");
  }
  return Boundary::constant({type, convert(rule_of(boundary).value, type)});
}

Edges edges_of(const GridOptions& options) {
  Edges edges;
  const int rank = options.shape.rank();
  for (int axis = 0; axis < rank; ++axis) {
    const Boundaries::Sides& sides = BoundaryList::sides(options.boundary, axis, rank);
    edges[inner_axis(axis, rank)] = {checked(sides.before, options.dtype),
                                     checked(sides.after, options.dtype)};
  }
  return edges;
}

/// Deep enough for the steps that are worth fusing, and never much of the memory.
Triple depth_of(const GridState& grid) {
  const Triple smallest = grid.partition.smallest();
  Triple depth{};
  for (const int axis : axes) {
    if (grid.is_split(axis) && grid.halo[axis] > smallest[axis]) {
      throw ValueError(
          fmt::format("a grid of shape {} on {} ranks has parts as small as {}, which is less than "
                      "its halo {}.",
                      to_string(to_shape(grid.whole, grid.rank)), grid.comm.size(),
                      to_string(to_shape(smallest, grid.rank)),
                      to_string(to_shape(grid.halo, grid.rank))),
          "use fewer ranks, or a larger grid.");
    }
    depth[axis] = std::max(grid.halo[axis], std::min(grid.rank == 3 ? 4 : 32, smallest[axis] / 4));
  }
  return depth;
}

/// In cells. Long rows start on a cache line, and all on a vector.
int row_alignment(const GridState& grid) {
  const bool is_long = grid.partition.smallest()[x] >= 1024 / size_of(grid.type);
  return (is_long ? 128 : 16) / size_of(grid.type);
}

}  // namespace

GridState::GridState(DeviceState& its_device, const GridOptions& options)
    : device(its_device),
      type(options.dtype),
      rank(checked_rank(options)),
      whole(to_triple(options.shape, 1)),
      halo(halo_of(options)),
      edges(edges_of(options)),
      comm(options.comm),
      partition(options.shape, comm.size()),
      origin(partition.box_of(comm.rank()).begin),
      size(partition.box_of(comm.rank()).end - origin),
      depth(depth_of(*this)),
      margin{depth[z], depth[y], round_up(depth[x], row_alignment(*this))},
      cells_(allocate()) {}

ArrayRef GridState::allocate() const {
  Triple padded = size + margin + margin;
  padded[x] = round_up(padded[x], row_alignment(*this));
  const ArrayRef array = allocate_array(device, scalar_element(type), to_shape(padded, 3));
  clear_array(array);
  return array;
}

ArrayRef GridState::cells() const {
  const std::lock_guard lock(mutex_);
  return cells_;
}

ArrayRef GridState::spare() {
  const std::lock_guard lock(mutex_);
  const RecordingScope paused(nullptr);  // It is cleared once, not at each launch of a graph.
  if (spare_.allocation == nullptr) spare_ = allocate();
  return spare_;
}

void GridState::accept_spare() {
  const ArrayRef result = spare();
  before_write(*cells().allocation);
  {
    // Views and graphs refer to the memory itself. Only without any can the two change places.
    const std::lock_guard lock(mutex_);
    if (cells_.allocation.use_count() == 1 && active_recording(device) == nullptr)
      return std::swap(cells_, spare_);
  }
  copy_array(cells(), result);
}

ArrayRef GridState::part(const ArrayRef& array, const Box& box) const {
  ArrayRef result = array;
  result.layout.shape = box.shape();
  for (const int axis : axes)
    result.layout.offset += (box.begin[axis] + margin[axis]) * array.layout.strides[axis];
  return result;
}

Tensor GridState::view(const Box& box) const {
  ArrayRef array = part(cells(), box);
  array.layout.shape = to_shape(array.layout.shape, rank);
  array.layout.strides = to_shape(array.layout.strides, rank);
  return Storage::wrap(array);
}

}  // namespace lanewise::detail::grid
