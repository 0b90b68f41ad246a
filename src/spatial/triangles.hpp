// One triangle against a ray or a point. The sums are scaled by powers of two, so the size of a
// scene changes no result.
#pragma once

#include <array>

#include "spatial/points.hpp"

namespace lanewise::detail::spatial {

using Triangle = std::array<Point, 3>;

struct Contact {
  Value exists, distance;
  Point weights;
};

/// A ray that passes between two triangles' corners meets at least one of them, as in Woop, Benthin
/// and Wald, "Watertight ray/triangle intersection" (2013). Each corner is projected along the ray
/// by itself, and the side of an edge that the ray is on has an exact sign.
class Projection {
 public:
  /// The direction has length 1.
  Projection(Point origin, Point direction);

  /// The distance may be negative.
  Contact meet(const Triangle& triangle) const;

 private:
  Point origin_, direction_, across_[2];
};

/// A triangle may be a line or a point.
Contact closest_point(const Triangle& triangle, const Point& point);

/// Whether the ray up the last axis crosses it. One that hits an edge or a corner is moved aside by
/// nothing, in the same way for all triangles, so that it crosses a surface just once.
Value is_above(const Triangle& triangle, const Point& point);

Point point_at(const Triangle& triangle, const Point& weights);
/// 0 for a triangle without an area.
Point normal_of(const Triangle& triangle);

}  // namespace lanewise::detail::spatial
