#include "grid/derivative/readers.hpp"

#include <cstdlib>

namespace lanewise::detail::grid {
namespace {

/// A multiple of this along x keeps the vectors of both grids aligned.
constexpr int widest_vector = 4;

}  // namespace

Readers::Readers(const Recipe& recipe, const Activity& activity,
                 std::span<const GridLayout* const> grids)
    : edges_(recipe.program.parameter_count) {
  const Triple& whole = grids.back()->whole;
  for (const int field : recipe.fields) {
    for (const int axis : axes) {
      const int radius = recipe.radius[field][axis];
      if (radius == 0 || !activity.parameters[field]) continue;
      edges_[field][axis] = grids[field]->edges[axis];
      if (whole[axis] < radius) short_size_[axis] = whole[axis];
      for (const int side : {0, 1}) {
        const BoundaryRule::Kind kind = rule_of(side_of(edges_[field], axis, side)).kind;
        if (kind == BoundaryRule::Kind::stored) inset[axis] = std::max(inset[axis], radius);
        if (kind == BoundaryRule::Kind::periodic) wraps[axis] = true;
      }
    }
  }
  inset[x] = round_up(inset[x], widest_vector);
}

std::string Readers::key() const {
  std::string text;
  add_to_key(text, short_size_);
  for (const Edges& each : edges_) add_edges_to_key(text, each);
  return text;
}

std::vector<Readers::Reader> Readers::along(int axis, const Boundaries::Sides& sides,
                                            int offset) const {
  const int side = offset < 0 ? 0 : 1;
  const BoundaryRule& rule = rule_of(side == 0 ? sides.before : sides.after);
  const int extra = inset[axis];
  std::vector<Reader> readers = {{-offset, {}}};
  if (rule.kind == BoundaryRule::Kind::periodic && extra == 0) return readers;
  if (offset > -extra) readers[0].tests.push_back({Op::lt, false, extra + offset, true});
  if (offset < extra) readers[0].tests.push_back({Op::lt, true, offset - extra});
  if (rule.kind == BoundaryRule::Kind::stored || rule.kind == BoundaryRule::Kind::constant)
    return readers;

  // Depths count inwards from the edge that the read crosses.
  const auto at_depth = [&](int edge, int depth) {
    return Test{Op::eq, edge == 1, edge == 0 ? extra + depth : -1 - extra - depth};
  };
  const int inwards = side == 0 ? 1 : -1;
  const int reach = std::abs(offset);
  const int size = short_size_[axis] != 0 ? short_size_[axis] : reach;
  for (int depth = 0; depth < std::min(reach, size); ++depth) {
    int source = depth - reach;
    if (rule.kind == BoundaryRule::Kind::periodic && short_size_[axis] == 0) {
      readers.push_back({inwards * (reach + 2 * extra), {at_depth(1 - side, -1 - source)}});
      continue;
    }
    bool negates = false;
    for (; source < 0 || source >= size; negates = negates != is_negating(rule))
      source = near_source(rule, source < 0 ? 0 : 1, source, size, 0);
    readers.push_back({inwards * (depth - source), {at_depth(side, source)}, negates});
  }
  return readers;
}

ir::Expr Readers::holds(StageWriter& writer, int axis, const Test& test) {
  const ir::Expr index = writer.query(Op::index, axis);
  const ir::Expr place =
      test.is_from_end ? writer.query(Op::lane_count, axis) + test.place : index.like(test.place);
  return test.is_inverted ? place <= index : writer.out.apply(test.op, {index, place});
}

Readers::Sum Readers::add(StageWriter& writer, Sum sum, const CellFunction::Input& input,
                          const Term& term) const {
  const auto add_one = [&](const std::array<const Reader*, 3>& reader) {
    Sum condition;
    Triple distance{};
    bool negates = false;
    for (const int axis : axes) {
      distance[axis] = reader[axis]->distance;
      negates = negates != reader[axis]->negates;
      for (const Test& test : reader[axis]->tests)
        condition = condition ? *condition & holds(writer, axis, test) : holds(writer, axis, test);
    }
    const ir::Expr part = negates ? -term(distance) : term(distance);
    const ir::Expr with = sum ? *sum + part : part;
    // In this form, a cell that is far from the edges is left with the additions alone.
    sum = condition ? writer.out.select(*condition, with, sum ? *sum : part.like(0)) : with;
  };
  const auto on = [&](int axis) {
    return along(axis, edges_[input.parameter][axis], input.at[axis]);
  };
  for (const Reader& plane : on(z)) {
    for (const Reader& row : on(y)) {
      for (const Reader& column : on(x)) add_one({&plane, &row, &column});
    }
  }
  return sum;
}

Readers::Sum Readers::add_in_halo(StageWriter& writer, Sum sum, ir::Expr term) const {
  if (inset == Triple{}) return sum;
  ir::Expr is_inside = writer.out.boolean(true);
  for (const int axis : axes) {
    const Reader itself = along(axis, {}, 0)[0];
    for (const Test& test : itself.tests) is_inside = is_inside & holds(writer, axis, test);
  }
  return writer.out.select(is_inside, sum ? *sum : term.like(0), sum ? *sum + term : term);
}

}  // namespace lanewise::detail::grid
