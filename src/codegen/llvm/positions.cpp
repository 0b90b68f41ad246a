#include "codegen/llvm/positions.hpp"

#include <algorithm>
#include <bit>
#include <cstddef>

#include "codegen/llvm/calling.hpp"

namespace lanewise::detail::llvm_ir {
namespace {

Reg box_field(Writer& out, std::size_t field, int axis) {
  return out.load(int64, false,
                  out.advance("%box", static_cast<std::int64_t>(field) + std::int64_t{8} * axis));
}

Reg group_size(Writer& out, const Packing& packing, int axis, DType type) {
  if (packing.group.rank() > 0) return integer(type, packing.group[axis]);
  return out.resize(box_field(out, offsetof(Box, group), axis), type);
}

/// Nests a loop over the box for each axis before `axes`, and collects the counters.
void visit_axes(Writer& out, int axes, std::vector<Reg>& counters, const Writer::Statements& body) {
  const int axis = static_cast<int>(counters.size());
  if (axis == axes) return body();
  const Reg begin = box_field(out, offsetof(Box, begin), axis);
  out.for_(begin, box_field(out, offsetof(Box, end), axis), 1, [&](const Reg& counter) {
    counters.push_back(counter);
    visit_axes(out, axes, counters, body);
  });
}

Reg divide_up(Writer& out, const Reg& count) {
  return out.binary("udiv", out.binary("add", count, integer(int32, out.lanes - 1)),
                    integer(int32, out.lanes));
}

/// Splits a row-major number into the coordinates on the first `axes` axes.
void unflatten(Writer& out, Reg number, const std::vector<Reg>& sizes, int axes,
               Position& position) {
  for (int axis = axes - 1; axis > 0; --axis) {
    position.local[axis] = {out.binary("urem", number, sizes[axis])};
    number = out.binary("udiv", number, sizes[axis]);
  }
  if (axes > 0) position.local[0] = {number};
}

}  // namespace

Packing::Packing(const ir::Program& program, const Machine& machine)
    : rank(std::max(program.rank, 1)),
      group(program.rank == 0 && program.group.rank() > 1 ? Shape(program.group.size())
                                                          : program.group),
      whole(program.cooperative),
      lanes(machine.lanes()) {
  const bool subgroups = program.any_of(program.body, [](const ir::Instr& instr) {
    return ir::has(instr.op, ir::trait::subgrouped);
  });
  grouped = subgroups || program.bytes_of(Role::shared) > 0 || program.contains(Op::barrier) ||
            program.contains(Op::local_index) || program.contains(Op::group_index);
  rows = true;  // The rows of a group that the library chooses hold whole subgroups.
  if (!grouped || group.rank() == 0) return;
  const std::int64_t row = group[rank - 1];
  rows = row == group.size() || (subgroups ? row % lanes == 0 : row >= 4);
  if (rows && !subgroups) {
    lanes = std::clamp(static_cast<int>(std::bit_ceil(static_cast<unsigned>(row))), 2, lanes);
  }
}

std::int64_t Packing::vectors() const {
  const std::int64_t run = rows ? group[rank - 1] : group.size();
  return group.size() / run * ((run + lanes - 1) / lanes);
}

Lanes Position::query(Writer& out, const ir::Instr& instr) const {
  const DType type = instr.type;
  if (instr.op == Op::subgroup_lane) return consecutive(integer(type, 0));
  if (instr.op == Op::subgroup_active) {
    if (!mask.vector) return {integer(type, out.lanes)};
    return {out.resize(out.intrinsic("ctpop", {out.bits(mask)}), type)};
  }
  if (instr.op == Op::group_index) return {out.resize(group[instr.axis], type)};
  Reg value = out.resize(local[instr.axis].value, type);
  if (instr.op == Op::index) value = out.binary("add", out.resize(origin[instr.axis], type), value);
  return local[instr.axis].has_step() ? consecutive(value) : Lanes{value};
}

void visit_rows(Writer& out, const Packing& packing, bool peel, const VisitVector& visit) {
  const int last = packing.rank - 1;
  const Reg zero = integer(int32, 0);
  Position position{{}, std::vector<Lanes>(packing.rank, {zero}), {}, zero, every_lane()};
  if (out.lanes > 1) position.local[last] = consecutive(zero);
  visit_axes(out, last, position.origin, [&] {
    const Reg begin = box_field(out, offsetof(Box, begin), last);
    const Reg end = box_field(out, offsetof(Box, end), last);
    const auto visit_at = [&](const Reg& column, bool full) {
      position.origin.resize(packing.rank);
      position.origin[last] = column;
      position.mask = full ? every_lane() : out.first_lanes(out.binary("sub", end, column));
      visit(position);
    };
    if (!peel || out.lanes == 1) {
      out.for_(begin, end, out.lanes, [&](const Reg& column) { visit_at(column, out.lanes == 1); });
      return;
    }
    const Reg full_end = out.binary("sub", end, integer(int64, out.lanes - 1));
    const Reg rest =
        out.for_(begin, full_end, out.lanes, [&](const Reg& column) { visit_at(column, true); });
    out.if_(out.compare("slt", rest, end), [&] { visit_at(rest, false); });
  });
}

void visit_groups(Writer& out, const Packing& packing, const VisitVector& visit) {
  Position position;
  visit_axes(out, packing.rank, position.group, [&] {
    for (int axis = 0; axis < packing.rank; ++axis) {
      position.origin.push_back(
          out.binary("mul", position.group[axis], group_size(out, packing, axis, int64)));
    }
    visit(position);
  });
}

void visit_vectors(Writer& out, const Packing& packing, Position position,
                   const VisitVector& visit) {
  const int last = packing.rank - 1;
  std::vector<Reg> sizes;
  std::vector<Reg> limits;  // How much of the group is inside the launch.
  Reg outer = integer(int32, 1);
  for (int axis = 0; axis <= last; ++axis) {
    sizes.push_back(group_size(out, packing, axis, int32));
    limits.push_back(sizes[axis]);
    if (axis < last) outer = out.binary("mul", outer, sizes[axis]);
    if (packing.whole) continue;
    const Reg left =
        out.binary("sub", box_field(out, offsetof(Box, lanes), axis), position.origin[axis]);
    limits[axis] = out.resize(out.intrinsic("smin", {left, out.resize(sizes[axis], int64)}), int32);
  }
  const Reg per_row = divide_up(out, sizes[last]);
  const Reg count = packing.rows ? out.binary("mul", outer, per_row)
                                 : divide_up(out, out.binary("mul", outer, sizes[last]));
  const bool full = packing.whole && packing.vectors() * out.lanes == packing.group.size();

  position.local.resize(packing.rank);
  out.for_(integer(int32, 0), count, 1, [&](const Reg& vector) {
    const std::string skip = out.label();
    const Reg lanes = integer(int32, out.lanes);
    position.vector = vector;
    position.mask = every_lane();
    if (packing.rows) {
      const Reg column =
          out.binary("mul", last == 0 ? vector : out.binary("urem", vector, per_row), lanes);
      unflatten(out, out.binary("udiv", vector, per_row), sizes, last, position);
      position.local[last] = consecutive(column);
      if (!full) {
        for (int axis = 0; axis <= last; ++axis) {
          out.leave_unless(out.compare("slt", position.local[axis].value, limits[axis]), skip);
        }
        position.mask = out.first_lanes(out.binary("sub", limits[last], column));
      }
    } else {
      unflatten(out, spread(out, consecutive(out.binary("mul", vector, lanes))), sizes,
                packing.rank, position);
      for (int axis = 0; axis <= last && !full; ++axis) {
        position.mask =
            out.both(position.mask, out.compare("slt", position.local[axis].value, limits[axis]));
      }
      out.leave_unless(out.any(position.mask), skip);
    }
    visit(position);
    out.start(skip);
  });
}

}  // namespace lanewise::detail::llvm_ir
