// `Mesh`: where a ray meets triangles, their closest point, and what they enclose.
#pragma once

#include <limits>

#include "lanewise/spatial/structure.hpp"

LANEWISE_EXPORT_BEGIN
namespace lanewise {
namespace detail::spatial {

/// The members of `Mesh::In::Hit`.
struct AnyHit {
  Value found, distance, face;
  std::vector<Value> point, normal, weights;
};

AnyHit cast_ray(const Parameters& mesh, const std::vector<Value>& origin,
                const std::vector<Value>& direction, const Value& limit, Location where);
AnyHit find_closest(const Parameters& mesh, const std::vector<Value>& point, const Value& limit,
                    Location where);
Value is_enclosed(const Parameters& mesh, const std::vector<Value>& point, Location where);

}  // namespace detail::spatial

/// Triangles in a tree of boxes. It keeps its own copy of the triangles. The host does not wait for
/// it to be built.
class Mesh : public detail::spatial::Structure {
 public:
  template <class T = float>
  class In;

  /// `vertices` are (n, 3), of float32 or float64, and `triangles` are (m, 3) integers. An index
  /// outside the vertices, or a vertex that is not finite, is a fault.
  Mesh(const detail::spatial::Rows& vertices, const detail::spatial::Rows& triangles);

  /// Builds it again, with the same triangles.
  void update(const detail::spatial::Rows& vertices) const;

  // Internal.
  auto bundle() const { return first_arrays<4>(); }

 private:
  Tensor triangles_;
};

/// The type of a kernel's parameter that takes a mesh.
template <class T>
class Mesh::In : public detail::spatial::Searched<In<T>, detail::spatial::Kind::mesh, T, 3> {
  using Vector = Vec<Var<T>, 3>;
  static constexpr T unlimited = std::numeric_limits<T>::infinity();

 public:
  /// Unless it is found, the distance is infinite, the face is -1, and the vectors are 0.
  struct Hit {
    Bool found;
    Var<T> distance;
    I32 face;
    Vector point;
    /// Of length 1, towards the side from which the corners run anticlockwise.
    Vector normal;
    /// The share of each corner in the point.
    Vector weights;
  };

  /// The first triangle on a ray, from either side. The direction may have any length but 0.
  Hit ray(const Vector& origin, const Vector& direction, const Var<T>& limit = unlimited,
          detail::Location where = detail::Location::here()) const {
    return hit_of(
        cast_ray(this->parameters_, In::untyped(origin), In::untyped(direction), limit, where));
  }
  /// The nearest point of the triangles, up to a distance.
  Hit closest(const Vector& position, const Var<T>& limit = unlimited,
              detail::Location where = detail::Location::here()) const {
    return hit_of(find_closest(this->parameters_, In::untyped(position), limit, where));
  }
  /// Whether an odd number of triangles lie between the position and the outside.
  Bool inside(const Vector& position, detail::Location where = detail::Location::here()) const {
    return is_enclosed(this->parameters_, In::untyped(position), where);
  }

  // Internal.
  using In::Searched::Searched;

 private:
  static Hit hit_of(const detail::spatial::AnyHit& hit) {
    return {Bool(hit.found.handle()), Var<T>(hit.distance.handle()), I32(hit.face.handle()),
            In::typed(hit.point),     In::typed(hit.normal),         In::typed(hit.weights)};
  }
};

}  // namespace lanewise
LANEWISE_EXPORT_END
