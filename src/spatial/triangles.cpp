#include "spatial/triangles.hpp"

#include "lanewise/tensor/dtypes.hpp"
#include "linalg/team/entry.hpp"

namespace lanewise::detail::spatial {
namespace {

/// Multiplies them all by the power of two that brings the largest close to 1, and gives that.
template <std::size_t Count>
Value rescale(std::array<Point, Count>& vectors) {
  Value largest = cast(0, vectors[0][0].dtype());
  for (const Point& each : vectors) largest = max(largest, largest_magnitude(without_slope(each)));
  const Value scale = dense::unit_scale(largest);
  for (Point& each : vectors) {
    for (Value& component : each) component *= scale;
  }
  return scale;
}

/// Twice the area between the origin and two points in a plane. The products' errors are added
/// back, so its sign is right. Swapping the points gives exactly its negative.
Value area_of(const Point& a, const Point& b) {
  const auto rounded = [](const Value& x) { return cast(x, x.dtype()); };
  const Value first = rounded(a[0] * b[1]), second = rounded(a[1] * b[0]);
  return (first - second) + stop_gradient(fma(a[0], b[1], -first) - fma(a[1], b[0], -second));
}

/// The one opposite each corner.
Point areas_of(const Triangle& flat) {
  return make_point(3, [&](int k) { return area_of(flat[(k + 1) % 3], flat[(k + 2) % 3]); });
}

/// The share of the way along an edge that is closest to a point.
Value share_along(const Point& edge, const Point& to_point) {
  const Value along = inner(edge, to_point), whole = inner(edge, edge);
  return select(along <= 0, 0, select(along >= whole, 1, along / whole));
}

}  // namespace

Projection::Projection(Point origin, Point direction)
    : origin_(std::move(origin)), direction_(std::move(direction)) {
  const Point size = make_point(3, [&](int k) { return abs(stop_gradient(direction_[k])); });
  const Value main_axis =
      select((size[0] >= size[1]) & (size[0] >= size[2]), 0, select(size[1] >= size[2], 1, 2));
  const auto component = [&](const Value& axis) {
    return select(axis == 0, direction_[0], select(axis == 1, direction_[1], direction_[2]));
  };
  // A shear keeps the error of each coordinate as small as the boxes' test allows for.
  for (int side = 0; side < 2; ++side) {
    const Value own = (main_axis + side + 1) % 3, slope = component(own) / component(main_axis);
    across_[side] = make_point(
        3, [&](int k) { return select(main_axis == k, -slope, cast(own == k, slope.dtype())); });
  }
}

Contact Projection::meet(const Triangle& triangle) const {
  Triangle flat;
  Point depths(3);
  for (int k = 0; k < 3; ++k) {
    const Point corner = minus(triangle[k], origin_);
    flat[k] = make_point(2, [&](int side) { return inner(corner, across_[side]); });
    depths[k] = inner(corner, direction_);
  }
  rescale(flat);
  const Point areas = areas_of(flat);
  const Value whole = areas[0] + areas[1] + areas[2];
  const Value is_within =
      (min(min(areas[0], areas[1]), areas[2]) >= 0) | (max(max(areas[0], areas[1]), areas[2]) <= 0);
  const Point weights = make_point(3, [&](int k) { return areas[k] / whole; });
  return {is_within & (whole != 0), inner(weights, depths), weights};
}

Contact closest_point(const Triangle& triangle, const Point& point) {
  std::array<Point, 3> from_first{minus(triangle[1], triangle[0]), minus(triangle[2], triangle[0]),
                                  minus(point, triangle[0])};
  const Value scale = rescale(from_first);
  const Point &b = from_first[0], &c = from_first[1], &p = from_first[2];
  const auto gap_at = [&](const Value& u, const Value& v) {
    return minus(plus(times(b, u), times(c, v)), p);
  };

  // Every candidate lies on the triangle, so one that rounding has spoilt merely loses.
  const Value zero = scale.like(0);
  Value u = share_along(b, p), v = zero, least = inner(gap_at(u, v), gap_at(u, v));
  const auto consider = [&](const Value& is_valid, const Value& new_u, const Value& new_v,
                            double handicap) {
    const Point gap = without_slope(gap_at(new_u, new_v));
    const Value square = inner(gap, gap), wins = is_valid & (square <= least * handicap);
    u = select(wins, new_u, u);
    v = select(wins, new_v, v);
    least = select(wins, square, least);
    return wins;
  };
  const Value always = cast(true, bool_), across = share_along(minus(c, b), minus(p, b));
  consider(always, zero, share_along(c, p), 1);
  consider(always, 1 - across, across, 1);
  // Taking the first edge out of both keeps a sliver's digits, which cross products would cancel.
  const Value first = inner(b, b), lean = inner(b, c) / first, reach = inner(b, p) / first;
  const Point height = minus(c, times(b, lean));
  const Value second = inner(height, height),
              inner_v = inner(height, minus(p, times(b, reach))) / second;
  const Value inner_u = reach - inner_v * lean;
  const FloatInfo info = finfo(scale.dtype());
  // From afar, an edge's distance rounds to that of the better point beside it.
  const Value is_inner = consider((min(first, second) > info.smallest_normal) & (inner_u >= 0) &
                                      (inner_v >= 0) & (inner_u + inner_v <= 1),
                                  inner_u, inner_v, 1 + 8 * info.eps);
  // Close to the face the gap is mostly rounding, so the slope is that of the plane's distance.
  const Value length = length_of(gap_at(u, v)), to_plane = abs(inner(p, normal_of(triangle)));
  const Value distance =
      select(is_inner, stop_gradient(length) + (to_plane - stop_gradient(to_plane)), length);
  return {always, distance / scale, {1 - u - v, u, v}};
}

Value is_above(const Triangle& triangle, const Point& point) {
  Triangle flat;
  for (int k = 0; k < 3; ++k)
    flat[k] = make_point(2, [&](int axis) { return triangle[k][axis] - point[axis]; });
  rescale(flat);
  const Point areas = areas_of(flat);
  const Point is_left = make_point(3, [&](int k) {
    const Point &a = flat[(k + 1) % 3], &b = flat[(k + 2) % 3];
    return select(areas[k] != 0, areas[k] > 0, select(a[1] != b[1], a[1] > b[1], b[0] > a[0]));
  });
  const Value height =
      inner(areas, make_point(3, [&](int k) { return triangle[k][2] - point[2]; }));
  return (is_left[0] == is_left[1]) & (is_left[1] == is_left[2]) &
         select(is_left[0], height > 0, height < 0);
}

Point point_at(const Triangle& triangle, const Point& weights) {
  return make_point(3, [&](int k) {
    const Value& first = triangle[0][k];
    return fma(weights[2], triangle[2][k] - first, fma(weights[1], triangle[1][k] - first, first));
  });
}

Point normal_of(const Triangle& triangle) {
  std::array<Point, 2> edges{minus(triangle[1], triangle[0]), minus(triangle[2], triangle[0])};
  rescale(edges);
  const Point normal = crossed(edges[0], edges[1]), direction = unit(normal);
  const Value has_area = largest_magnitude(without_slope(normal)) > 0;
  return make_point(3, [&](int k) { return select(has_area, direction[k], 0); });
}

}  // namespace lanewise::detail::spatial
