// Records `at`: a load from an array that boundaries extend without end.
#include "lanewise/lang/boundary.hpp"

#include <algorithm>

#include "core/report.hpp"
#include "lang/accesses.hpp"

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
using Kind = BoundaryRule::Kind;

/// Where one side of one axis sends an index that is `beyond` it.
struct Crossing {
  Boundary boundary;
  Expr beyond;
  Expr index;
  Expr reflected;
};

Crossing cross(const Boundary& boundary, Expr beyond, Expr index, Expr size) {
  ir::Builder& builder = *index.builder;
  Crossing crossing{boundary, beyond, index, builder.boolean(false)};
  if (rule_of(boundary).kind == Kind::clamp || rule_of(boundary).kind == Kind::constant) {
    crossing.index = max(min(index, size - 1), index.like(0));
  } else if (rule_of(boundary).kind != Kind::stored) {
    crossing.index = builder.apply(Op::floor_mod, {index, size});
  }
  if (rule_of(boundary).kind == Kind::mirror) {
    const Expr reflected = (builder.apply(Op::floor_div, {index, size}) & 1) != 0;
    crossing.index = builder.select(reflected, size - 1 - crossing.index, crossing.index);
    crossing.reflected = beyond & reflected;
  }
  return crossing;
}

/// Applies the axes in order, as padding them one after another would.
Expr extend(Recorder& recorder, Expr value, const std::vector<Crossing>& crossings) {
  ir::Builder& builder = recorder.builder;
  for (const Crossing& crossing : crossings) {
    if (rule_of(crossing.boundary).kind == Kind::constant) {
      value = builder.select(crossing.beyond,
                             recorder.read(rule_of(crossing.boundary).value, value.type()), value);
    } else if (rule_of(crossing.boundary).kind == Kind::mirror &&
               to_double(rule_of(crossing.boundary).value) < 0 && value.type() != bool_) {
      value = builder.select(crossing.reflected, -value, value);
    }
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
    std::vector<Crossing> crossings;
    std::vector<ir::Value> source;
    for (int axis = 0; axis < rank; ++axis) {
      const Expr index = builder.at(position[axis]);
      const Boundaries::Sides& sides = BoundaryList::sides(boundaries, axis, rank);
      const Crossing before = cross(sides.before, index < 0, index, sizes[axis]);
      const Crossing after = cross(sides.after, index >= sizes[axis], index, sizes[axis]);
      source.push_back(builder.select(before.beyond, before.index,
                                      builder.select(after.beyond, after.index, index)));
      crossings.insert(crossings.end(), {before, after});
    }
    const std::vector<ir::Value> values = load_fields(builder, target, source, where);
    for (std::size_t k = 0; k < values.size(); ++k) {
      builder.set(fields[k].variable, extend(recorder, builder.at(values[k]), crossings));
    }
  };
  builder.if_(inside, load_inside, load_outside);
}

}  // namespace detail
}  // namespace lanewise
