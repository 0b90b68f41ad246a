// `Bvh`: the boxes that a box or a ray meets.
#pragma once

#include <limits>

#include "lanewise/spatial/search.hpp"
#include "lanewise/spatial/structure.hpp"

LANEWISE_EXPORT_BEGIN
namespace lanewise {
namespace detail::spatial {

std::unique_ptr<Search> search_overlapping(const Parameters& tree, const std::vector<Value>& low,
                                           const std::vector<Value>& high, Location where);
std::unique_ptr<Search> search_along(const Parameters& tree, const std::vector<Value>& origin,
                                     const std::vector<Value>& direction, const Value& limit,
                                     Location where);

}  // namespace detail::spatial

/// A tree of boxes. It keeps its own copy of them. The host does not wait for it to be built.
class Bvh : public detail::spatial::Structure {
 public:
  template <class T = float, int Axes = 3>
  class In;

  /// The corners are (n, 2) or (n, 3), of float32 or float64. A NaN, or a low above its high, is a
  /// fault.
  Bvh(const detail::spatial::Rows& lows, const detail::spatial::Rows& highs);

  /// Builds it again, for any number of boxes.
  void update(const detail::spatial::Rows& lows, const detail::spatial::Rows& highs) const;

  // Internal.
  auto bundle() const { return first_arrays<3>(); }
};

/// The type of a kernel's parameter that takes a tree. Its loops give each box once, in a fixed
/// order, and touching counts.
template <class T, int Axes>
class Bvh::In : public detail::spatial::Searched<In<T, Axes>, detail::spatial::Kind::bvh, T, Axes> {
  using Vector = Vec<Var<T>, Axes>;
  using Range = detail::spatial::SearchRange<I32>;

 public:
  /// For `for (auto j : tree.overlapping(low, high))`: the boxes that meet this one.
  Range overlapping(const Vector& low, const Vector& high,
                    detail::Location where = detail::Location::here()) const {
    return {[=, tree = this->parameters_, from = In::untyped(low), to = In::untyped(high)] {
              return search_overlapping(tree, from, to, where);
            },
            detail::spatial::position_in, where};
  }
  /// The boxes on a ray, up to a distance. The direction may have any length but 0.
  Range along(const Vector& origin, const Vector& direction,
              const Var<T>& limit = std::numeric_limits<T>::infinity(),
              detail::Location where = detail::Location::here()) const {
    return {[=, tree = this->parameters_, from = In::untyped(origin),
             way = In::untyped(direction)] { return search_along(tree, from, way, limit, where); },
            detail::spatial::position_in, where};
  }

  // Internal.
  using In::Searched::Searched;
};

}  // namespace lanewise
LANEWISE_EXPORT_END
