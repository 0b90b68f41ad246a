// Sklansky's scan: blocks double in size, and each upper half takes in the lower half's total.
// Blocks within a subgroup talk by shuffles, and larger ones through shared memory.
#include "ir/group_scan.hpp"

#include <algorithm>
#include <limits>

namespace lanewise::detail::ir {
namespace {

/// The last of the lower half of the block of `2 * half` that holds `position`.
Expr end_of_lower_half(Expr position, int half) { return (position & -2 * half) | (half - 1); }

void take_in(Builder& out, Op combine, GroupScan& scan, Expr is_upper, Expr lower) {
  for (Expr* part : {&scan.inclusive, &scan.exclusive})
    *part = out.select(is_upper, out.apply(combine, {lower, *part}), *part);
}

}  // namespace

Number identity_of(Op combine, DType type) {
  // Infinities saturate to an integer type's ends.
  constexpr double infinity = std::numeric_limits<double>::infinity();
  const double value = combine == Op::add   ? -0.0
                       : combine == Op::mul ? 1
                       : combine == Op::min ? infinity
                                            : -infinity;
  return {type, convert(value, type)};
}

int add_shared(Builder& out, DType type, std::int64_t size) {
  const int array = out.add_array({.name = "a tile",
                                   .role = Role::shared,
                                   .element = scalar_element(type),
                                   .rank = 1,
                                   .shape = size,
                                   .restricted = true});
  out.program().cooperative = true;
  out.emit({.op = Op::declare, .array = array});
  return array;
}

std::vector<GroupScan> scan_group(Builder& out, Op combine, const std::vector<Expr>& values,
                                  int subgroup_size) {
  const DType type = values[0].type();
  const auto lanes = static_cast<int>(out.program().group.size());
  const int subgroups = (lanes - 1) / subgroup_size + 1;
  const int slots = add_shared(out, type, subgroups * std::ssize(values));
  const Expr flat = out.flat_local_index();
  const Expr lane = flat & (subgroup_size - 1);
  const Expr subgroup = (as_unsigned(flat) / subgroup_size).cast(int32);

  std::vector<GroupScan> scans;
  for (const Expr value : values) {
    GroupScan& scan =
        scans.emplace_back(GroupScan{value, value.like(identity_of(combine, type)), {}});
    for (int half = 1; half < std::min(subgroup_size, lanes); half *= 2) {
      take_in(out, combine, scan, (lane & half) != 0,
              shuffled(scan.inclusive, end_of_lower_half(lane, half)));
    }
  }

  const auto publish = [&](Expr changed) {
    out.if_(changed & ((lane == subgroup_size - 1) | (flat == lanes - 1)), [&] {
      for (int k = 0; k < std::ssize(scans); ++k)
        out.write(slots, subgroup + k * subgroups, scans[k].inclusive);
    });
    out.apply(Op::barrier, {});
  };
  publish(out.boolean(true));
  if (values.size() == 1 && lanes % subgroup_size == 0 && subgroups <= subgroup_size) {
    // Each subgroup scans the subgroups' totals for itself, which needs no more barriers.
    Expr totals = out.read(slots, min(lane, lane.like(subgroups - 1)));
    for (int half = 1; half < subgroups; half *= 2) {
      const Expr is_upper = (subgroup & half) != 0;
      take_in(out, combine, scans[0], is_upper,
              shuffled(totals, end_of_lower_half(subgroup, half)));
      const Expr lower = shuffled(totals, end_of_lower_half(lane, half));
      const Expr both = out.apply(combine, {lower, totals});
      totals = out.select((lane & half) != 0, both, totals);
    }
    scans[0].total = shuffled(totals, lane.like(subgroups - 1));
    return scans;
  }
  for (int half = 1; half < subgroups; half *= 2) {
    // Only upper halves are written in this step, and only lower ones are read.
    const Expr is_upper = (subgroup & half) != 0;
    const Expr source = end_of_lower_half(subgroup, half);
    for (int k = 0; k < std::ssize(scans); ++k) {
      take_in(out, combine, scans[k], is_upper,
              out.emit({.op = Op::read,
                        .type = type,
                        .args = {source + k * subgroups, is_upper},
                        .array = slots}));
    }
    publish(is_upper);
  }
  for (int k = 0; k < std::ssize(scans); ++k)
    scans[k].total = out.read(slots, flat.like((k + 1) * subgroups - 1));
  return scans;
}

}  // namespace lanewise::detail::ir
