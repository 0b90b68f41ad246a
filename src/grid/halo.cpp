// One axis is padded after another, each over the others' halos too. That gives the corners the
// values that `at` gives them.
#include "grid/halo.hpp"

#include <algorithm>

#include "runtime/library_kernels.hpp"

namespace lanewise::detail::grid {
namespace {

using ir::Expr;
using Kind = BoundaryRule::Kind;

/// WebGPU promises no more bindings than twice this.
constexpr std::size_t fields_in_a_launch = 4;

/// The two sides of one axis of one array.
struct Slabs {
  ArrayRef padded;
  Boundaries::Sides sides;
};

/// The interior cell that a position outside it copies, and whether it is seen in a mirror.
/// `shallow` says that the halo is no wider than the interior, which saves the divisions.
std::pair<Expr, Expr> source_of(Kind kind, int side, Expr position, Expr size, bool shallow) {
  ir::Builder& out = *position.builder;
  if (kind == Kind::clamp) return {side == 0 ? size.like(0) : size - 1, out.boolean(false)};
  const Expr wrapped = !shallow    ? out.apply(Op::floor_mod, {position, size})
                       : side == 0 ? position + size
                                   : position - size;
  if (kind == Kind::periodic) return {wrapped, out.boolean(false)};
  const Expr reflected =
      shallow ? out.boolean(true) : (out.apply(Op::floor_div, {position, size}) & 1) != 0;
  return {out.select(reflected, size - 1 - wrapped, wrapped), reflected};
}

/// A lane serves one cell on each side. Indices count from the start of the halo.
struct Lane {
  Lane(ir::Builder& out, int its_axis) : axis(its_axis) {
    out.program().rank = 3;
    for (const int each : axes) index.push_back(out.query(Op::index, int32, each));
    width = out.query(Op::lane_count, int32, axis);
    size = out.query(Op::shape, int32, axis, 0) - width * 2;
  }

  Expr position(int side) const {
    const Expr own = size.builder->at(index[axis]);
    return side == 0 ? own - width : own + size;
  }
  std::vector<ir::Value> at(Expr position) const {
    std::vector<ir::Value> result = index;
    result[axis] = position + width;
    return result;
  }

  int axis;
  std::vector<ir::Value> index;
  Expr width, size;
};

void emit_fill(ir::Builder& out, std::span<const Slabs> fields, int axis, bool shallow) {
  for (const Slabs& field : fields) add_parameter(out, Role::inout, *field.padded.element, 3);
  const Lane lane(out, axis);
  for (int k = 0; k < std::ssize(fields); ++k) {
    for (const int side : {0, 1}) {
      const Boundary& boundary = side == 0 ? fields[k].sides.before : fields[k].sides.after;
      if (rule_of(boundary).kind == Kind::stored) continue;
      const Expr position = lane.position(side);
      Expr value;
      if (rule_of(boundary).kind == Kind::constant) {
        value = out.constant(rule_of(boundary).value.type, rule_of(boundary).value);
      } else {
        const auto [source, reflected] =
            source_of(rule_of(boundary).kind, side, position, lane.size, shallow);
        value = emit_load(out, k, lane.at(source));
        if (is_negating(boundary)) value = out.select(reflected, -value, value);
      }
      emit_store(out, k, lane.at(position), value);
    }
  }
}

void launch_over(KernelState& kernel, int axis, int width, std::span<const Argument> arguments) {
  const ArrayRef& first = *arguments[0].array;
  Shape lanes = first.layout.shape;
  lanes[axis] = width;
  kernel.launch(first.allocation->device, {lanes}, arguments);
}

void fill(std::span<const Slabs> fields, int axis, int width) {
  const bool shallow = 3 * std::int64_t{width} <= fields[0].padded.layout.shape[axis];
  std::string key;
  add_to_key(key, axis, shallow);
  std::vector<Argument> arguments;
  for (const Slabs& field : fields) {
    add_to_key(key, field.padded.element->fields[0].type);
    add_edges_to_key(key, {field.sides});
    arguments.push_back({.kind = Argument::Kind::array, .array = &field.padded});
  }
  const auto build = [&](ir::Builder& out) { emit_fill(out, fields, axis, shallow); };
  launch_over(*library_kernel(key, "fill halo", build), axis, width, arguments);
}

ArrayRef with_halo(const GridState& grid, const ArrayRef& cells, const Triple& width) {
  return grid.part(cells, {Triple{} - width, grid.size + width});
}

bool is_stored(const Boundary& boundary) { return rule_of(boundary).kind == Kind::stored; }

}  // namespace

bool Halo::is_received(const Triple& place, int axis, int side) const {
  if (!grid->is_split(axis)) return false;
  const bool outermost = place[axis] == (side == 0 ? 0 : grid->partition.parts()[axis] - 1);
  return !outermost || rule_of(side_of(edges, axis, side)).kind == Kind::periodic;
}

void fill_halos(std::span<const Halo> halos) {
  for (const int axis : axes) {
    std::vector<Slabs> batch;
    Triple width{};
    const auto flush = [&] {
      if (!batch.empty()) fill(batch, axis, width[axis]);
      batch.clear();
    };
    for (const Halo& halo : halos) {
      const GridState& grid = *halo.grid;
      const Triple place = grid.partition.place_of(grid.comm.rank());
      const auto own = [&](int side) {
        const Boundary& boundary = side_of(halo.edges, axis, side);
        const bool lacks_source = grid.size[axis] == 0 && rule_of(boundary).kind != Kind::constant;
        return halo.is_received(place, axis, side) || lacks_source ? Boundary::stored() : boundary;
      };
      if (halo.width[axis] == 0 || (is_stored(own(0)) && is_stored(own(1)))) continue;
      if (halo.width != width || batch.size() == fields_in_a_launch) flush();
      width = halo.width;
      batch.push_back({with_halo(grid, halo.cells, width), {own(0), own(1)}});
    }
    flush();
  }
}

void copy_stored_halo(const GridState& grid, const ArrayRef& to, const ArrayRef& from) {
  for (const int axis : axes) {
    const Boundaries::Sides& sides = grid.edges[axis];
    if (grid.halo[axis] == 0 || (!is_stored(sides.before) && !is_stored(sides.after))) continue;
    const auto build = [&](ir::Builder& out) {
      add_parameter(out, Role::inout, *to.element, 3);
      add_parameter(out, Role::in, *to.element, 3);
      const Lane lane(out, axis);
      for (const int side : {0, 1}) {
        const std::vector<ir::Value> cell = lane.at(lane.position(side));
        emit_store(out, 0, cell, emit_load(out, 1, cell));
      }
    };
    std::string key;
    add_to_key(key, axis, grid.type);
    const ArrayRef target = with_halo(grid, to, grid.halo);
    const ArrayRef source = with_halo(grid, from, grid.halo);
    const Argument arguments[] = {{.kind = Argument::Kind::array, .array = &target},
                                  {.kind = Argument::Kind::array, .array = &source}};
    launch_over(*library_kernel(key, "copy halo", build), axis, grid.halo[axis], arguments);
  }
}

}  // namespace lanewise::detail::grid
