// Records `at`: a load from an array that boundaries extend without end.
#include "lanewise/lang/boundary.hpp"

#include <algorithm>

#include "core/report.hpp"
#include "lang/accesses.hpp"
#include "lang/boundary_rules.hpp"

namespace lanewise {

Boundary Boundary::mirror(int sign) {
  if (sign != 1 && sign != -1) {
    throw ValueError(fmt::format("a mirror boundary has the sign {}.", sign), "use 1 or -1.");
  }
  return {Kind::mirror, sign};
}

Boundaries::Boundaries(Boundary all) {
  std::fill(std::begin(axes_), std::end(axes_), Sides{all, all});
}

Boundaries::Boundaries(std::span<const Sides> axes) : rank_(static_cast<int>(axes.size())) {
  std::copy_n(axes.begin(), std::min(rank_, max_rank), axes_);
}

const Boundaries::Sides& detail::BoundaryList::sides(const Boundaries& list, int axis, int rank) {
  if (list.rank_ >= 0 && list.rank_ != rank) {
    throw ValueError(
        fmt::format("boundaries are given for {} axes, but the array has {}.", list.rank_, rank),
        "give one boundary for all sides, or a {before, after} pair for each axis.");
  }
  return list.axes_[axis];
}

namespace detail {
namespace {

using ir::Expr;

/// One side of one axis, and where it sends an index that is beyond it.
struct Edge {
  BoundaryRule rule;
  Expr is_beyond;
  Crossing crossing;
};

Edge edge_of(const Boundary& boundary, int side, Expr index, Expr size) {
  const BoundaryRule& rule = rule_of(boundary);
  return {rule, side == 0 ? index < 0 : index >= size, cross_edge(rule, side, index, size)};
}

/// Applies the axes in order, as padding them one after another would.
Expr extend(Recorder& recorder, Expr value, const std::vector<Edge>& edges) {
  for (const Edge& edge : edges) {
    // Reading a constant refuses one that the element cannot hold.
    if (edge.rule.kind == BoundaryRule::Kind::constant)
      recorder.read(edge.rule.value, value.type());
    const Expr beyond = value_beyond(edge.rule, edge.crossing, value);
    if (beyond.value != value.value) value = recorder.builder.select(edge.is_beyond, beyond, value);
  }
  return value;
}

}  // namespace

void load_extended(ArrayHandle array, const Operand* indices, const Boundaries& boundaries,
                   Location where, Handle* fields) {
  Recorder& recorder = Recorder::current();
  ir::Builder& builder = recorder.builder;
  const int target = recorder.array(array);
  std::vector<ir::Value> position = read_indices(recorder, target, indices);
  const int rank = static_cast<int>(position.size());
  std::vector<Expr> sizes;
  Expr inside = builder.boolean(true);
  for (int axis = 0; axis < rank; ++axis) {
    const Expr given = builder.at(position[axis]);
    const Expr index = is_signed(given.type()) ? given : given.cast(int64);
    position[axis] = index;
    sizes.push_back(extent_of(builder, target, axis, index.type()));
    inside = inside & (index >= 0) & (index < sizes[axis]);
  }
  const std::vector<Field> types = builder.program().arrays[target].element.fields;
  for (std::size_t k = 0; k < types.size(); ++k)
    fields[k] = recorder.hold(builder.constant(types[k].type, 0));

  // The usual case stays a plain access, which can be proved in range and widened.
  const auto load_inside = [&] {
    const std::vector<ir::Value> values = load_fields(builder, target, position, where);
    for (std::size_t k = 0; k < values.size(); ++k) builder.set(fields[k].variable, values[k]);
  };
  const auto load_outside = [&] {
    std::vector<Edge> edges;
    std::vector<ir::Value> source;
    for (int axis = 0; axis < rank; ++axis) {
      const Expr index = builder.at(position[axis]);
      const Boundaries::Sides& sides = BoundaryList::sides(boundaries, axis, rank);
      const Edge before = edge_of(sides.before, 0, index, sizes[axis]);
      const Edge after = edge_of(sides.after, 1, index, sizes[axis]);
      source.push_back(
          builder.select(before.is_beyond, before.crossing.source,
                         builder.select(after.is_beyond, after.crossing.source, index)));
      edges.insert(edges.end(), {before, after});
    }
    const std::vector<ir::Value> values = load_fields(builder, target, source, where);
    for (std::size_t k = 0; k < values.size(); ++k) {
      for (Edge& edge : edges) {
        // A constant is a real number.
        if (k == 1 && builder.program().arrays[target].element.is_complex &&
            edge.rule.kind == BoundaryRule::Kind::constant)
          edge.rule.value = 0;
      }
      builder.set(fields[k].variable, extend(recorder, builder.at(values[k]), edges));
    }
  };
  builder.if_(inside, load_inside, load_outside);
}

}  // namespace detail
}  // namespace lanewise
