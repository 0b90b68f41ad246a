// A query finds its triangle without slopes, and then tests that one again with them. So a
// derivative has no loop to reverse.
#include <cmath>

#include "lanewise/spatial/mesh.hpp"
#include "lanewise/tensor/dtypes.hpp"
#include "linalg/team/entry.hpp"
#include "spatial/triangles.hpp"
#include "spatial/walk.hpp"

namespace lanewise::detail::spatial {
namespace {

Triangle triangle_at(const Parameters& mesh, const Value& face, bool has_slopes) {
  const AnyArray corners = mesh.part(2);
  const Point all = fields_of(corners, face, 0, 9);
  const auto corner = [&](int which) {
    return make_point(3, [&](int k) {
      return has_slopes ? all[3 * which + k] : stop_gradient(all[3 * which + k]);
    });
  };
  return {corner(0), corner(1), corner(2)};
}

/// The nearest contact so far. Of equal ones it keeps the first face, whatever the tree's shape.
struct Nearest {
  explicit Nearest(const Value& limit) : distance(stop_gradient(limit)) {}

  void consider(const Contact& contact, const Value& its_face) {
    const Value is_first = cast(its_face, uint32) < cast(face, uint32);
    const Value wins =
        contact.exists & (contact.distance >= 0) &
        ((contact.distance < distance) | ((contact.distance == distance) & is_first));
    distance = select(wins, contact.distance, distance);
    face = select(wins, its_face, face);
  }

  Value distance, face{int32, -1};
};

template <class Touch>
AnyHit hit_on(const Parameters& mesh, const Value& face, const Touch& touch) {
  const auto zeros = [&] { return make_point(3, [&](int) { return cast(0, mesh.form.type); }); };
  AnyHit hit{face >= 0, cast(INFINITY, mesh.form.type), face, zeros(), zeros(), zeros()};
  if_(hit.found, [&] {
    const Triangle triangle = triangle_at(mesh, face, true);
    const Contact contact = touch(triangle);
    const Point point = point_at(triangle, contact.weights), normal = normal_of(triangle);
    hit.distance = contact.distance;
    for (int k = 0; k < 3; ++k) {
      hit.point[k] = point[k];
      hit.normal[k] = normal[k];
      hit.weights[k] = contact.weights[k];
    }
  });
  return hit;
}

}  // namespace

AnyHit cast_ray(const Parameters& mesh, const std::vector<Value>& origin,
                const std::vector<Value>& direction, const Value& limit, Location where) {
  const Ray ray(origin, direction, limit, "a Mesh", where);
  const Projection plain(without_slope(ray.origin), without_slope(ray.direction));
  Nearest nearest(limit);
  Walk walk(mesh, where);
  const Value face =
      walk.begin([&](const Box& box) { return ray.meets(box, nearest.distance, false); });
  nearest.consider(plain.meet(triangle_at(mesh, face, false)), face);
  end_block();
  return hit_on(mesh, nearest.face, [&](const Triangle& triangle) {
    return Projection(ray.origin, ray.direction).meet(triangle);
  });
}

AnyHit find_closest(const Parameters& mesh, const std::vector<Value>& point, const Value& limit,
                    Location where) {
  const Value is_sound = is_finite(point) & !isnan(limit);
  check(is_sound, "a Mesh is asked about a NaN or an infinity", where);
  const Point plain = without_slope(point);
  Nearest nearest(limit);
  // Boxes are measured in units near the best distance, whose square then has room.
  Value scale = limit.like(1), bound = limit.like(INFINITY);
  const auto tighten = [&] {
    scale = select(isfinite(nearest.distance), dense::unit_scale(nearest.distance), 1);
    const Value scaled = nearest.distance * scale;
    bound = scaled * scaled * (1 + 16 * finfo(limit.dtype()).eps);
  };
  tighten();
  const auto is_near = [&](const Box& box) {
    const Point gaps = make_point(3, [&](int k) {
      return max(max(box.low[k] - plain[k], plain[k] - box.high[k]), 0) * scale;
    });
    const Value square = inner(gaps, gaps);
    return Verdict{is_sound & (square <= bound), square};
  };
  Walk walk(mesh, where);
  const Value face = walk.begin(is_near);
  nearest.consider(closest_point(triangle_at(mesh, face, false), plain), face);
  tighten();
  end_block();
  return hit_on(mesh, nearest.face,
                [&](const Triangle& triangle) { return closest_point(triangle, point); });
}

Value is_enclosed(const Parameters& mesh, const std::vector<Value>& point, Location where) {
  check(is_finite(point), "a Mesh is asked about a NaN or an infinity", where);
  const Point plain = without_slope(point);
  const auto is_over = [&](const Box& box) {
    Value passes = plain[2] <= box.high[2];
    for (const int k : {0, 1}) passes &= (box.low[k] <= plain[k]) & (plain[k] <= box.high[k]);
    return Verdict{passes};
  };
  Value is_odd = cast(false, bool_);
  Walk walk(mesh, where);
  const Value face = walk.begin(is_over);
  is_odd = is_odd != is_above(triangle_at(mesh, face, false), plain);
  end_block();
  return is_odd;
}

}  // namespace lanewise::detail::spatial
