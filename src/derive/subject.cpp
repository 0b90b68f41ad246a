#include "derive/subject.hpp"

#include <algorithm>
#include <numeric>

#include "derive/tile_models.hpp"
#include "ir/group_scan.hpp"
#include "ir/slope_marks.hpp"
#include "lanewise/core/error.hpp"
#include "passes/interval.hpp"
#include "passes/passes.hpp"

namespace lanewise::detail::derive {
namespace {

constexpr int largest_subgroup = 128;

Expr sum_like(ir::Builder& out, Instr reduction, Expr value) {
  if (reduction.op == Op::group_scan) out.apply(Op::barrier, {});
  reduction.type = value.type();
  reduction.args = {value};
  reduction.bits = static_cast<Bits>(Op::add);
  return out.emit(std::move(reduction));
}

/// The lanes that hold a least or greatest value share its slope equally.
Value share_extreme(ir::Builder& out, const Instr& reduction) {
  const Expr value = out.at(reduction.args[0]);
  const Expr extreme = out.emit(reduction);
  const Expr holds = value == extreme;
  const Expr wide = value.cast(is_half(value.type()) ? float32 : value.type());
  const Expr count = sum_like(out, reduction, holds.cast(int32));
  const Expr total = sum_like(out, reduction, out.select(holds, wide, wide.like(0)));
  return with_slope_of(extreme, (total / count.cast(wide.type())).cast(value.type()));
}

/// `scan_group` gives the same bits as the operation does.
Value scan_in_shared(ir::Builder& out, const Instr& instr) {
  const auto combine = static_cast<Op>(instr.bits);
  const ir::GroupScan scan = ir::scan_group(out, combine, {out.at(instr.args[0])}, 1)[0];
  const auto part = static_cast<GroupPart>(instr.axis);
  if (part != GroupPart::exclusive) return part == GroupPart::total ? scan.total : scan.inclusive;
  if (combine != Op::add) return scan.exclusive;
  return out.select(out.flat_local_index() == 0, scan.total.like(0), scan.exclusive);
}

Value scan_by_shuffles(ir::Builder& out, const Instr& instr) {
  const Expr exact = out.emit(instr);
  const Expr lane = out.query(Op::subgroup_lane, int32);
  Expr scan = out.at(instr.args[0]);
  for (int distance = 1; distance < largest_subgroup; distance *= 2) {
    const Expr lower = shuffled(scan, lane - distance);
    scan =
        out.select(lane >= distance, out.apply(static_cast<Op>(instr.bits), {lower, scan}), scan);
  }
  if (instr.op == Op::subgroup_reduce)
    scan = shuffled(scan, out.query(Op::subgroup_active, int32) - 1);
  return with_slope_of(exact, scan);
}

/// The scans of a group reach their shared arrays, which have one axis, by offsets.
Value check_access(ir::Builder& out, const Instr& instr) {
  if (instr.op != Op::read && instr.op != Op::write) return no_value;
  ir::Site site = out.program().sites[instr.site];
  site.array = instr.array;
  site.types = {out.at(instr.args[0]).type()};
  Instr access = instr;
  access.op = instr.op == Op::read ? Op::load : Op::store;
  access.args.erase(access.args.begin() + 1);
  access.site = out.add_site(std::move(site));
  if (instr.op == Op::write) return out.if_(instr.args[1], [&] { out.emit(access); });
  const passes::Held result(out, {instr.type});
  out.if_(instr.args[1], [&] { result.set({out.emit(access)}); });
  return result.get()[0];
}

Value expand_collective(ir::Builder& out, const Instr& instr) {
  const bool is_total =
      instr.op == Op::subgroup_reduce ||
      (instr.op == Op::group_scan && static_cast<GroupPart>(instr.axis) == GroupPart::total);
  const bool combines = is_total || instr.op == Op::group_scan || instr.op == Op::subgroup_scan;
  const auto combine = static_cast<Op>(instr.bits);
  if (!combines || !is_float(instr.type) ||
      (combine == Op::add && (is_total || instr.op == Op::subgroup_scan)))
    return no_value;
  if (is_total && combine != Op::mul) return share_extreme(out, instr);
  return instr.op == Op::group_scan ? scan_in_shared(out, instr) : scan_by_shuffles(out, instr);
}

}  // namespace

Subject::Subject(const Program& canonical, std::vector<int> its_homes)
    : program(passes::inline_every_function(canonical)), homes(std::move(its_homes)) {
  program = passes::expand_each(passes::expand_each(program, expand_collective), check_access);
  if (program.tiled) program = model_tiles(program);
  program = passes::expand_each(program, [](ir::Builder&, const Instr& instr) {
    return ir::is_slope_mark(instr) && instr.type == bool_ ? instr.args[2] : no_value;
  });
  const auto given = static_cast<int>(homes.size());
  homes.resize(program.arrays.size());
  std::iota(homes.begin() + given, homes.end(), given);
  for (int k = 0; k < program.parameter_count; ++k) program.arrays[k].restricted = !is_aliased(k);
  // With its choices merged, a sum under a branch is seen to be one.
  program = passes::merge_choices(passes::remove_dead_code(passes::simplify(program)));
  program = passes::remove_dead_code(program);
  for (int k = 0; k < program.parameter_count; ++k) program.arrays[k].restricted = false;
}

bool Subject::is_aliased(int array) const { return std::ranges::count(homes, homes[array]) > 1; }

void Subject::refuse(int site, const std::string& problem, const std::string& fix) const {
  throw NotDifferentiable(program.describe(site) + ": " + problem, fix);
}

std::optional<std::int64_t> constant_trips(const Program& program, Value loop) {
  const Instr& instr = program[loop];
  if (instr.op != Op::for_) return std::nullopt;
  passes::Interval::Bound range[3] = {};
  for (int k = 0; k < 3; ++k) {
    const Instr& given = program[instr.args[k]];
    if (given.op != Op::constant) return std::nullopt;
    range[k] = passes::Interval::exactly(given.type, given.bits).low;
  }
  const auto [begin, end, step] = range;
  const auto distance = step < 0 ? begin - end : end - begin;
  if (step == 0 || distance <= 0) return 0;
  const auto trips = (distance - 1) / (step < 0 ? -step : step) + 1;
  return trips >> 62 != 0 ? std::nullopt : std::optional(static_cast<std::int64_t>(trips));
}

std::optional<DType> float_type_of(const ElementType& element) {
  std::optional<DType> found;
  for (const Field& field : element.fields) {
    if (!is_float(field.type)) continue;
    if (found && *found != field.type) return std::nullopt;
    found = field.type;
  }
  return found;
}

}  // namespace lanewise::detail::derive
