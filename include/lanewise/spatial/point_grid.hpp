// `PointGrid`: the points that lie within a radius of a position.
#pragma once

#include <optional>

#include "lanewise/lang/array.hpp"
#include "lanewise/spatial/search.hpp"
#include "lanewise/spatial/structure.hpp"

LANEWISE_EXPORT_BEGIN
namespace lanewise {
namespace detail::spatial {

std::unique_ptr<Search> search_near(const Parameters& grid, const std::vector<Value>& point,
                                    bool with_offsets, Location where);
Value radius_of(const Parameters& grid);
/// The position of `order` among a grid's arrays.
inline constexpr int order_part = 4;

}  // namespace detail::spatial

/// Space repeats between these corners. An axis from -infinity to infinity does not.
struct PeriodicBox {
  std::vector<double> low, high;
};

/// Finds the points near a position. It keeps its own copy of the points. The host does not wait
/// for it to be built.
class PointGrid : public detail::spatial::Structure {
 public:
  template <class T = float, int Axes = 3>
  class In;

  /// `points` are (n, 2) or (n, 3), of float32 or float64. One that is not finite is a fault.
  PointGrid(const detail::spatial::Rows& points, double radius,
            std::optional<PeriodicBox> box = {});

  /// Builds it again, for any number of points.
  void update(const detail::spatial::Rows& points) const;
  /// The points' positions as int32, in an order that puts neighbours together.
  Tensor order() const;
  /// The distance within which points are found.
  double radius() const { return radius_; }

  // Internal.
  auto bundle() const { return first_arrays<6>(); }

 private:
  double radius_;
  PeriodicBox box_;
};

/// The type of a kernel's parameter that takes a grid.
template <class T, int Axes>
class PointGrid::In
    : public detail::spatial::Searched<In<T, Axes>, detail::spatial::Kind::point_grid, T, Axes> {
  using Vector = Vec<Var<T>, Axes>;

 public:
  /// What `offsets` gives for each point.
  struct Neighbour {
    I32 index;
    /// From the position to the point, or to its nearest image in a periodic box.
    Vector offset;
  };

  /// For `for (auto j : grid.near(p))`: each point within the radius, once, in a fixed order.
  auto near(const Vector& position, detail::Location where = detail::Location::here()) const {
    return search(position, false, detail::spatial::position_in, where);
  }
  /// The same points, as `for (auto [j, offset] : grid.offsets(p))`.
  auto offsets(const Vector& position, detail::Location where = detail::Location::here()) const {
    const auto neighbour = [](const std::vector<Value>& found) {
      return Neighbour{detail::spatial::position_in(found), In::typed(found, 1)};
    };
    return search(position, true, +neighbour, where);
  }

  /// The distance within which points are found.
  Var<T> radius() const { return radius_of(this->parameters_); }

  /// The points' positions, in an order that puts neighbours together.
  lanewise::In<int> order{this->parameters_.part(detail::spatial::order_part).handle()};

  // Internal.
  using In::Searched::Searched;

 private:
  template <class Item>
  detail::spatial::SearchRange<Item> search(const Vector& position, bool with_offsets,
                                            Item (*item)(const std::vector<Value>&),
                                            detail::Location where) const {
    return {[=, grid = this->parameters_, point = In::untyped(position)] {
              return search_near(grid, point, with_offsets, where);
            },
            item, where};
  }
};

}  // namespace lanewise
LANEWISE_EXPORT_END
