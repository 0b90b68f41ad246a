// Builds a mesh: a tree of the triangles' boxes, and a copy of each triangle's corners.
#include "lanewise/spatial/mesh.hpp"

#include "core/report.hpp"
#include "lanewise/compute/generic.hpp"
#include "lanewise/tensor/dtypes.hpp"
#include "lanewise/tensor/elementwise.hpp"
#include "spatial/bounds.hpp"
#include "spatial/points.hpp"
#include "spatial/tree.hpp"

namespace lanewise {
namespace {

using namespace detail::spatial;

Tensor checked_triangles(const Tensor& triangles, const Device& device) {
  if (!detail::is_integer(triangles.dtype())) {
    throw TypeError(fmt::format("Mesh is given triangles of {}.", to_string(triangles.dtype())),
                    "give the vertices first, and then integers that index them.");
  }
  if (triangles.rank() != 2 || triangles.shape()[1] != 3) {
    throw ValueError(
        fmt::format("Mesh is given triangles of the shape {}.", to_string(triangles.shape())),
        "give a row of 3 indices for each.");
  }
  if (triangles.device() != device) {
    throw ValueError(fmt::format("Mesh is given vertices on {} and triangles on {}.", device.name(),
                                 triangles.device().name()),
                     "put both on one device.");
  }
  return eval(copy_of(triangles));
}

void check_vertices_kernel(const AnyLanes& lanes, const AnyArray& vertices, const AnyArray& flaw) {
  check_data(is_finite(row_of(vertices, lanes.index(), 3)), flaw,
             "the vertex at this lane's position has a NaN or an infinity");
}

/// A box is widened by the rounding in the triangle's tests, so that it hides no hit.
void triangle_kernel(const AnyLanes& lanes, const AnyArray& vertices, const AnyArray& triangles,
                     const AnyArray& corners, const AnyArray& lows, const AnyArray& highs,
                     const AnyArray& flaw) {
  const Value face = lanes.index();
  std::vector<Point> own(3);
  for (int k = 0; k < 3; ++k) {
    const Point corner = row_of(vertices, triangles(face, k), 3);
    const DType word = size_of(triangles.dtype()) == 8 ? uint64 : uint32;
    if_(cast(triangles(face, k), word) >= cast(vertices.shape(), word), [&] { flaw[0] = 1; });
    store_fields(corners, face, 3 * k, corner);
    own[k] = without_slope(corner);
    corners.field(9 + k)[face] = 0;
  }
  const Point low = make_point(3, [&](int k) { return min(min(own[0][k], own[1][k]), own[2][k]); });
  const Point high =
      make_point(3, [&](int k) { return max(max(own[0][k], own[1][k]), own[2][k]); });
  const FloatInfo info = finfo(vertices.dtype());
  const Value least_margin =
      largest_magnitude(minus(high, low)) * (8 * info.eps) + 4 * info.smallest_normal;
  for (int k = 0; k < 3; ++k) {
    lows(face, k) = low[k] - fma(abs(low[k]), 2 * info.eps, least_margin);
    highs(face, k) = high[k] + fma(abs(high[k]), 2 * info.eps, least_margin);
  }
}

}  // namespace

Mesh::Mesh(const Rows& vertices, const Rows& triangles)
    : Structure(Kind::mesh, vertices.tensor),
      triangles_(checked_triangles(triangles.tensor, device())) {
  update(vertices);
}

void Mesh::update(const Rows& vertices) const {
  require_like(vertices.tensor);
  const std::int64_t count = triangles_.shape()[0];
  const auto build = [&](const std::vector<detail::ArrayRef>& parts) {
    launch_generic({.name = "Mesh"}, vertices.tensor.shape()[0], check_vertices_kernel,
                   as_in(constant(vertices.tensor)), as_inout(parts.back()));
    const Tensor lows = empty({count, 3}, dtype(), device()), highs = empty_like(lows);
    launch_generic(
        {.name = "Mesh",
         .fix = "give the triangle at the lane's position indices of the vertices, from 0."},
        count, triangle_kernel, as_in(vertices.tensor, "the vertices"), as_in(triangles_),
        as_out(parts[2]), as_out(lows), as_out(highs), as_inout(parts.back()));
    build_tree(constant(lows), constant(highs), parts[0], parts[1]);
  };
  rebuild(count, {nodes_for(count), nodes_for(count), count}, build);
}

}  // namespace lanewise
