#include "io/library/samples.hpp"

#include <algorithm>
#include <deque>

#include "runtime/launch/library_call.hpp"

namespace lanewise::detail::io {
namespace {

constexpr int most_spare_lanes = 32;
constexpr int usual_bins = 256;

/// It has no memory, and its strides only need to look aligned.
ArrayRef pretend_array(DeviceState& device, const ir::Array& parameter, std::int64_t side,
                       std::int64_t last_stride) {
  ArrayRef array = allocate_array(device, parameter.element, 1);
  array.layout = {};
  for (int axis = 0; axis < parameter.rank; ++axis) {
    array.layout.shape.push_back(side);
    array.layout.strides.push_back(axis == parameter.rank - 1 ? last_stride : 16);
  }
  return array;
}

/// Every axis of the launch and of the arrays has one length, and so has every integer. That proves
/// the checks that a kernel's real launches tend to prove.
void launch_alike(KernelState& kernel, DeviceState& device) {
  const ir::Program& program = kernel.program();
  const std::span parameters = std::span(program.arrays).first(program.parameter_count);
  int rank = 1;
  for (const ir::Array& parameter : parameters) rank = std::max(rank, parameter.rank);
  const int bits = std::min(program.tiled ? 15 : 22 / program.rank, 60 / rank);
  const std::int64_t side = std::int64_t{1} << bits;

  static const std::vector<std::byte> zeros(max_element_bytes);
  std::deque<ArrayRef> arrays;
  std::vector<Argument> arguments;
  for (const ir::Array& parameter : parameters) {
    const DType type = parameter.element.fields[0].type;
    if (parameter.role != Role::value) {
      arrays.push_back(pretend_array(device, parameter, side, 1));
      arguments.push_back({.kind = Argument::Kind::array, .array = &arrays.back()});
      if (parameter.role == Role::out) clear_view(pretend_array(device, parameter, 2, 2));
    } else if (parameter.element.is_scalar() && is_integer(type) && size_of(type) >= 4) {
      arguments.push_back({.number = side});
    } else {
      arguments.push_back(
          {.kind = Argument::Kind::record, .element = &parameter.element, .data = zeros.data()});
    }
  }
  LaunchCounts counts{{}, program.group.rank() != 0};
  for (int axis = 0; axis < program.rank; ++axis) {
    counts.sizes.push_back(program.tiled ? 2
                           : counts.in_groups
                               ? std::max<std::int64_t>(side / program.group[axis], 1)
                               : side);
  }
  launch_unchanged(kernel, device, counts, arguments);
}

/// Adds a changed copy of each.
template <class Change>
void double_by(std::vector<Facts>& all, const Change& change) {
  for (std::size_t k = 0, count = all.size(); k < count; ++k) {
    Facts other = all[k];
    change(other);
    if (std::ranges::count(all, other) == 0) all.push_back(std::move(other));
  }
}

std::vector<Facts> variations(Facts base, const ir::Program& program, const Target& target) {
  const bool is_gpu = target.placement == Placement::hardware;
  base.known.clear();
  base.wide_index = false;
  base.folded = is_gpu && program.rank > 3;
  base.rows = is_gpu ? Rows::lengthy : Rows::medium;
  base.spare_lanes = 1;
  base.long_axes = 0;
  for (ParameterFacts& each : base.parameters) each.crowded_span = 0;

  std::vector<Facts> all = {base};
  const bool may_widen = is_gpu && program.group.rank() == 0 && !program.is_tuned;
  for (int spare = 2; may_widen && spare <= most_spare_lanes; spare *= 2) {
    all.push_back(base);
    all.back().spare_lanes = spare;
    all.back().long_axes = (1U << program.rank) - 1;
  }
  if (program.rank > 1) double_by(all, [](Facts& facts) { facts.rows = Rows::medium; });
  if (program.tiled) {
    for (Facts& facts : all) facts.rows = std::min(facts.rows, is_gpu ? Rows::brief : Rows::medium);
    double_by(all, [](Facts& facts) {
      for (ParameterFacts& each : facts.parameters)
        each.tiles.is_whole[0] = each.tiles.is_whole[1] = false;
    });
  }
  double_by(all, [](Facts& facts) { std::ranges::fill(facts.proved, 0); });
  double_by(all, [&](Facts& facts) {
    for (const ir::Instr& instr : program.instrs) {
      if (instr.op == Op::atomic && instr.array < program.parameter_count && !program.is_tuned &&
          program.arrays[instr.array].element.is_scalar())
        facts.parameters[instr.array].crowded_span = usual_bins;
    }
  });

  const Facts weakest = weakest_facts(base, program, target);
  Facts unaligned = weakest;
  unaligned.wide_index = false;
  unaligned.folded = base.folded;
  for (std::size_t k = 0; k < base.parameters.size(); ++k) {
    unaligned.parameters[k].contiguous = unaligned.parameters[k].restricted = true;
    unaligned.parameters[k].tiles.fast = base.parameters[k].tiles.fast;
  }
  all.push_back(unaligned);
  for (const Counts counts : {Counts::device_lanes, Counts::device_groups}) {
    if (counts == Counts::device_lanes ? program.tiled : program.group.rank() == 0) continue;
    base.counts = counts;
    all.push_back(weakest_facts(base, program, target));
  }
  return all;
}

}  // namespace

std::vector<Wanted> usual_variants(KernelState& kernel, DeviceState& dry_run) {
  std::vector<Wanted> wanted = DryRun::of(dry_run)->watch([&] { launch_alike(kernel, dry_run); });
  const Wanted own = wanted.back();
  wanted.pop_back();
  for (Facts& facts : variations(own.facts, *own.canonical, dry_run.backend->target))
    wanted.push_back({own.canonical, std::move(facts)});
  return wanted;
}

}  // namespace lanewise::detail::io
