// Inside this layer every grid has three axes, z, y and x. Those that it lacks have one cell.
#pragma once

#include <array>

#include "lanewise/core/shape.hpp"
#include "lang/boundary_rules.hpp"

namespace lanewise::detail::grid {

using Triple = std::array<int, 3>;
inline constexpr int z = 0, y = 1, x = 2;
inline constexpr Triple axes = {z, y, x};

/// Where the user's axis goes. Schedules march along z, so that is a 2D grid's first axis.
constexpr int inner_axis(int axis, int rank) { return axis == rank - 1 ? x : axis; }
constexpr bool has_axis(int axis, int rank) { return axis == x || axis < rank - 1; }

inline Triple to_triple(const Shape& values, int missing) {
  Triple triple = {missing, missing, missing};
  for (int axis = 0; axis < values.rank(); ++axis)
    triple[inner_axis(axis, values.rank())] = static_cast<int>(values[axis]);
  return triple;
}

template <class Values>
Shape to_shape(const Values& triple, int rank) {
  Shape shape;
  for (int axis = 0; axis < rank; ++axis) shape.push_back(triple[inner_axis(axis, rank)]);
  return shape;
}

inline Triple operator+(const Triple& a, const Triple& b) {
  return {a[z] + b[z], a[y] + b[y], a[x] + b[x]};
}
inline Triple operator-(const Triple& a, const Triple& b) {
  return {a[z] - b[z], a[y] - b[y], a[x] - b[x]};
}

/// The cells from `begin` up to `end`. A rank's interior starts at zero.
struct Box {
  Triple begin, end;

  Shape shape() const { return to_shape(end - begin, 3); }
  bool is_empty() const { return end[z] <= begin[z] || end[y] <= begin[y] || end[x] <= begin[x]; }
};

/// The boundaries of each axis.
using Edges = std::array<Boundaries::Sides, 3>;

/// `side` is 0 before the interior and 1 after it.
inline const Boundary& side_of(const Edges& edges, int axis, int side) {
  return side == 0 ? edges[axis].before : edges[axis].after;
}
inline bool is_negating(const Boundary& boundary) { return is_negating(rule_of(boundary)); }

constexpr std::int64_t divide_up(std::int64_t a, std::int64_t b) { return (a + b - 1) / b; }
constexpr int round_up(int a, int b) { return static_cast<int>(divide_up(a, b)) * b; }

/// Adds the bytes of plain values to the key of a cache.
template <class... Values>
void add_to_key(std::string& key, const Values&... values) {
  (key.append(reinterpret_cast<const char*>(&values), sizeof(values)), ...);
}
inline void add_edges_to_key(std::string& key, const Edges& edges) {
  for (const Boundaries::Sides& sides : edges) {
    for (const Boundary& side : {sides.before, sides.after})
      add_to_key(key, rule_of(side).kind, rule_of(side).value.type, rule_of(side).value.bits);
  }
}

}  // namespace lanewise::detail::grid
