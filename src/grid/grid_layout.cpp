#include "grid/grid_layout.hpp"

#include <algorithm>

#include "core/report.hpp"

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

Edges edges_of(const Boundaries& boundaries, int rank, DType type) {
  Edges edges;
  for (int axis = 0; axis < rank; ++axis) {
    const Boundaries::Sides& sides = BoundaryList::sides(boundaries, axis, rank);
    edges[inner_axis(axis, rank)] = {checked(sides.before, type), checked(sides.after, type)};
  }
  return edges;
}

/// Deep enough for the steps that are worth fusing, and never much of the memory.
Triple depth_of(const GridLayout& grid) {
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
int row_alignment(const GridLayout& grid) {
  const bool is_long = grid.partition.smallest()[x] >= 1024 / size_of(grid.type);
  return (is_long ? 128 : 16) / size_of(grid.type);
}

}  // namespace

GridLayout::GridLayout(DeviceState& its_device, const GridOptions& options, DType its_type,
                       const Boundaries& boundaries)
    : device(its_device),
      type(its_type),
      rank(checked_rank(options)),
      whole(to_triple(options.shape, 1)),
      halo(halo_of(options)),
      edges(edges_of(boundaries, rank, type)),
      comm(options.comm),
      partition(options.shape, comm.size()),
      origin(partition.box_of(comm.rank()).begin),
      size(partition.box_of(comm.rank()).end - origin) {
  add_margins();
}

GridLayout::GridLayout(GridLayout like, DType its_type, const Triple& its_halo,
                       const Edges& its_edges)
    : GridLayout(std::move(like)) {
  type = its_type;
  halo = its_halo;
  edges = its_edges;
  add_margins();
}

void GridLayout::add_margins() {
  depth = depth_of(*this);
  margin = {depth[z], depth[y], round_up(depth[x], row_alignment(*this))};
  extent = least_extent();
}

Triple GridLayout::least_extent() const {
  Triple padded = size + margin + margin;
  padded[x] = round_up(padded[x], row_alignment(*this));
  return padded;
}

ArrayRef GridLayout::allocate() const {
  return allocate_array(device, scalar_element(type), to_shape(extent, 3));
}

ArrayRef GridLayout::part(const ArrayRef& array, const Box& box) const {
  ArrayRef result = array;
  result.layout.shape = box.shape();
  for (const int axis : axes)
    result.layout.offset += (box.begin[axis] + margin[axis]) * array.layout.strides[axis];
  return result;
}

}  // namespace lanewise::detail::grid
