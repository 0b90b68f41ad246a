// One axis is padded after another, each over the others' halos too. That gives the corners the
// values that `at` gives them.
#include "grid/halo.hpp"

#include <algorithm>

#include "lanewise/lang/language.hpp"
#include "lang/boundary_rules.hpp"
#include "lang/recorder.hpp"
#include "runtime/launch/launch.hpp"
#include "runtime/variants/stored_code.hpp"

namespace lanewise::detail::grid {
namespace {

using Kind = BoundaryRule::Kind;

/// WebGPU promises no more bindings than twice this.
constexpr std::size_t fields_in_a_launch = 4;

/// The rules for the two sides of one axis of one array.
using SideRules = std::array<BoundaryRule, 2>;

/// A lane serves one cell on each side. Indices count from the start of the halo.
struct Lane {
  Lane(const AnyLanes& lanes, const AnyArray& padded, int its_axis)
      : axis(its_axis),
        index(lanes.position()),
        width(cast<int>(lanes.lane_count(axis))),
        size(cast<int>(padded.shape(axis)) - width * 2) {}

  I32 position(int side) const {
    const I32 own = cast<int>(index[axis]);
    return side == 0 ? own - width : own + size;
  }
  std::vector<Value> at(const I32& position) const {
    std::vector<Value> result = index;
    result[axis] = position + width;
    return result;
  }

  int axis;
  std::vector<Value> index;
  I32 width, size;
};

/// `shallow` says that the halo is no wider than the interior.
void fill_sides(const AnyLanes& lanes, const std::vector<AnyArray>& fields,
                const std::vector<SideRules>& rules, int axis, bool shallow) {
  Recorder& recorder = Recorder::current();
  const Lane lane(lanes, fields[0], axis);
  for (std::size_t k = 0; k < fields.size(); ++k) {
    for (const int side : {0, 1}) {
      const BoundaryRule& rule = rules[k][side];
      if (rule.kind == Kind::stored) continue;
      const I32 position = lane.position(side);
      const Crossing crossing = cross_edge(rule, side, recorder.read(position.handle()),
                                           recorder.read(lane.size.handle()), shallow);
      const Value source = fields[k][lane.at(I32(recorder.hold(crossing.source)))];
      const ir::Expr value = value_beyond(rule, crossing, recorder.read(source.handle()));
      fields[k][lane.at(position)] = Value(recorder.hold(value), source.dtype());
    }
  }
}

/// A lane serves a whole line across the axis, since several cells of the halo may copy one.
void fold_sides(const AnyLanes& lanes, const AnyArray& field, const SideRules& rules, int axis,
                int width) {
  Recorder& recorder = Recorder::current();
  const I32 size = cast<int>(field.shape(axis)) - width * 2;
  const auto at = [&](const I32& position) {
    std::vector<Value> index = lanes.position();
    index[axis] = position + width;
    return index;
  };
  for (const int side : {0, 1}) {
    const BoundaryRule& rule = rules[side];
    if (rule.kind == Kind::stored) continue;
    for (const I32 depth : range(width)) {
      const I32 position = side == 0 ? depth - width : depth + size;
      const Value share = field[at(position)];
      field[at(position)] = cast(Value(I32(0)), share.dtype());
      if (rule.kind == Kind::constant) continue;
      const Crossing crossing =
          cross_edge(rule, side, recorder.read(position.handle()), recorder.read(size.handle()));
      const ir::Expr term = value_beyond(rule, crossing, recorder.read(share.handle()));
      const std::vector<Value> source = at(I32(recorder.hold(crossing.source)));
      field[source] = Value(field[source]) + Value(recorder.hold(term), share.dtype());
    }
  }
}

void copy_sides(const AnyLanes& lanes, const AnyArray& to, const AnyArray& from, int axis) {
  const Lane lane(lanes, to, axis);
  for (const int side : {0, 1}) {
    const std::vector<Value> cell = lane.at(lane.position(side));
    to[cell] = from[cell];
  }
}

Shape lanes_over(const ArrayRef& padded, int axis, int width) {
  Shape lanes = padded.layout.shape;
  lanes[axis] = width;
  return lanes;
}

/// Fills the start of the last axis. A constant comes as its bits, so one kernel serves all.
void fill_start(const AnyLanes& lanes, const AnyArray& field, const BoundaryRule& rule,
                const Value& constant) {
  if (rule.kind != Kind::constant)
    return fill_sides(lanes, {field}, {{rule, rule_of(Boundary::stored())}}, x, false);
  Recorder& recorder = Recorder::current();
  const DType type = field.dtype();
  const ir::Expr bits = recorder.read(constant.handle()).cast(unsigned_of_size(size_of(type)));
  field[lanes.position()] =
      Value(recorder.hold(type == bool_ ? bits.cast(type) : bits.bit_cast(type)), type);
}

/// Turns and flips the view, so that the kernel depends only on the type and the kind of boundary.
void fill_generally(ArrayRef field, BoundaryRule rule, int axis, int side, int width) {
  if (rule.kind == Kind::stored) return;
  Layout& layout = field.layout;
  std::swap(layout.shape[axis], layout.shape[x]);
  std::swap(layout.strides[axis], layout.strides[x]);
  if (side == 1) {
    layout.offset += (layout.shape[x] - 1) * layout.strides[x];
    layout.strides[x] = -layout.strides[x];
  }
  const Bits constant = rule.value.bits;
  if (rule.kind == Kind::constant) rule.value = 0;
  launch_library({"fill halo"}, lanes_over(field, x, width), fill_start, as_inout(field),
                 fixed(rule), constant);
}

void fill(std::span<const ArrayRef> fields, const std::vector<SideRules>& rules, int axis,
          int width) try {
  const bool shallow = 3 * std::int64_t{width} <= fields[0].layout.shape[axis];
  launch_library({"fill halo"}, lanes_over(fields[0], axis, width), fill_sides, as_inout(fields),
                 fixed(rules), fixed(axis), fixed(shallow));
} catch (const MissingCode&) {
  for (std::size_t k = 0; k < fields.size(); ++k) {
    for (const int side : {0, 1}) fill_generally(fields[k], rules[k][side], axis, side, width);
  }
}

ArrayRef with_halo(const GridLayout& grid, const ArrayRef& cells, const Triple& width) {
  return grid.part(cells, {Triple{} - width, grid.size + width});
}

bool is_stored(const Boundary& boundary) { return rule_of(boundary).kind == Kind::stored; }

/// A side's boundary if this rank fills it by itself, and otherwise `stored`.
Boundary own_side(const Halo& halo, int axis, int side) {
  const GridLayout& grid = *halo.grid;
  const Boundary& boundary = side_of(halo.edges, axis, side);
  const bool lacks_source = grid.size[axis] == 0 && rule_of(boundary).kind != Kind::constant;
  const bool is_received = halo.is_received(grid.partition.place_of(grid.comm.rank()), axis, side);
  return is_received || lacks_source ? Boundary::stored() : boundary;
}

}  // namespace

bool Halo::is_received(const Triple& place, int axis, int side) const {
  if (!grid->is_split(axis)) return false;
  const bool outermost = place[axis] == (side == 0 ? 0 : grid->partition.parts()[axis] - 1);
  return !outermost || rule_of(side_of(edges, axis, side)).kind == Kind::periodic;
}

void fill_halos(std::span<const Halo> halos) {
  for (const int axis : axes) {
    std::vector<ArrayRef> batch;
    std::vector<SideRules> rules;
    Triple width{};
    const auto flush = [&] {
      if (!batch.empty()) fill(batch, rules, axis, width[axis]);
      batch.clear();
      rules.clear();
    };
    for (const Halo& halo : halos) {
      const GridLayout& grid = *halo.grid;
      const auto own = [&](int side) { return own_side(halo, axis, side); };
      if (halo.width[axis] == 0 || (is_stored(own(0)) && is_stored(own(1)))) continue;
      if (halo.width != width || batch.size() == fields_in_a_launch) flush();
      width = halo.width;
      batch.push_back(with_halo(grid, halo.cells, width));
      rules.push_back({rule_of(own(0)), rule_of(own(1))});
    }
    flush();
  }
}

void launch_general_fills(const ArrayRef& cells) {
  for (const Boundary& boundary : {Boundary::periodic(), Boundary::clamp(), Boundary::constant(0),
                                   Boundary::mirror(1), Boundary::mirror(-1)})
    fill_generally(cells, rule_of(boundary), x, 0, 1);
}

void fold_halo(const Halo& halo) {
  const ArrayRef padded = with_halo(*halo.grid, halo.cells, halo.width);
  for (const int axis : {x, y, z}) {
    const Boundary before = own_side(halo, axis, 0);
    const Boundary after = own_side(halo, axis, 1);
    if (halo.width[axis] == 0 || (is_stored(before) && is_stored(after))) continue;
    launch_library({"fold halo"}, lanes_over(padded, axis, 1), fold_sides, as_inout(padded),
                   fixed(SideRules{rule_of(before), rule_of(after)}), fixed(axis),
                   fixed(halo.width[axis]));
  }
}

void copy_stored_halo(const GridLayout& grid, const ArrayRef& to, const ArrayRef& from) {
  for (const int axis : axes) {
    const Boundaries::Sides& sides = grid.edges[axis];
    if (grid.halo[axis] == 0 || (!is_stored(sides.before) && !is_stored(sides.after))) continue;
    const ArrayRef target = with_halo(grid, to, grid.halo);
    launch_library({"copy halo"}, lanes_over(target, axis, grid.halo[axis]), copy_sides,
                   as_inout(target), as_in(with_halo(grid, from, grid.halo)), fixed(axis));
  }
}

}  // namespace lanewise::detail::grid
