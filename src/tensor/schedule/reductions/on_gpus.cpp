// Teams for a GPU: enough loads in flight to fill the bus, and enough groups to fill the device.
#include <cmath>
#include <utility>

#include "tensor/schedule/reductions/tiler.hpp"

namespace lanewise::detail::tensor {

void ReductionTiler::tile_for_memory(int number, int most) {
  Axis& axis = body_.axes[number];
  int tile = std::min(widest_tile(body_, number, machine_), most);
  while (tile > 1 && (axis.size % tile != 0 || !is_aligned(body_, arrays_, number, tile)))
    tile /= 2;
  set_tile(axis, tile);
}

int ReductionTiler::usual_unroll(int elements) const {
  return power_within(most_work / work_ / elements, (elements == 1 ? 8 : 4) / (work_ > 40 ? 2 : 1));
}

void ReductionTiler::take_several_rows() {
  Axis& row = body_.axes[kept_.back()];
  if (row.size * teams_.size < 1 << 20) return;
  const auto each = static_cast<double>(divide_up(reduced().size, teams_.size));
  row.tile = power_within(std::min(8.0, most_work / 2 / work_) / each, 4);
}

void ReductionTiler::plan_rows() {
  Axis& axis = reduced();
  const std::int64_t rows = tiles_on(kept_);
  if (body_.is_small()) {
    teams_.size = axis.size <= 8 ? 1 : axis.size <= 256 ? 32 : usual_group();
    teams_.count = usual_group() / teams_.size;
    axis.walk.unroll = power_within(most_work / work_ / 2, 4);
    return;
  }
  tile_for_memory(tiled_.tiling.reduced, power_within(most_work / work_, 8));
  const int unroll = usual_unroll(axis.tile);
  const int usual =
      has_phases_ ? power_within(most_resident_work / work_ / 2, 16) : unroll * axis.tile;
  const int most = has_phases_ ? power_within(most_resident_work / work_, most_resident) : usual;
  teams_.size = power_to_cover(divide_up(axis.size, usual), usual_group());
  // A team writes whole sectors. One with few rows beside it is larger, so that it ends sooner.
  const bool stores_rows = std::ranges::any_of(body_.stores, &Store::is_full);
  if (axis.size > 4 && stores_rows)
    teams_.size = std::max(teams_.size, power_within(axis.tiles(), std::max(8 / axis.tile, 1)));
  const bool is_alone =
      has_phases_ || (body_.elements() <= 16 * worth_two_passes && axis.size <= worth_two_passes);
  if (is_alone)
    teams_.size =
        std::max(teams_.size, power_to_cover(divide_up(axis.size, most), largest_group()));
  while (rows * teams_.size < 16 * machine_.target.resident_groups && teams_.size < usual_group() &&
         2 * teams_.size <= axis.tiles())
    teams_.size *= 2;
  teams_.count = std::max(usual_group() / teams_.size, 1);
  axis.walk.unroll = unroll;
  take_several_rows();
  // Once a team cannot grow, more registers cost less than reading the row again.
  const int room = has_phases_ && teams_.size == largest_group() ? most * 3 / 2 : most;
  if (divide_up(axis.tiles(), teams_.size) * axis.tile <= std::max(room, axis.tile))
    return make_resident();
  // Groups that do more than read end less evenly, so they are shorter.
  const bool only_reads = work_ < 16 && !stores_rows;
  if (!is_alone) chunk_for_groups(only_reads ? 4 : 2, only_reads ? 2 : 4);
}

int ReductionTiler::tile_for_sharing(int unrolled) {
  int elements = 1;
  for (int round = 0; round < 2; ++round) {
    int best = -1;
    double most_shared = work_ / 16;
    for (const int axis : kept_) {
      const AxisSet reduced_axes = body_.set_of(Role::reduced);
      const double shared = body_.work(0, only(axis)) - body_.work(0, only(axis) | reduced_axes);
      if (body_.axes[axis].tile != 1 || body_.axes[axis].size < 16 || shared < most_shared)
        continue;
      best = axis;
      most_shared = shared;
    }
    if (best < 0) break;
    const auto kept_in_registers = std::ranges::count_if(body_.steps, [&](const Step& step) {
      return (step.kind == StepKind::load || step.is_across()) && (step.axes & only(best)) != 0 &&
             (step.axes & (body_.set_of(Role::reduced) | body_.set_of(Role::inner))) == 0;
    });
    const double by_registers =
        72.0 / static_cast<double>(std::max<std::ptrdiff_t>(kept_in_registers, 1));
    elements *= body_.axes[best].tile =
        power_within(std::min(by_registers, 2 * most_work / work_ / unrolled) / elements, 4);
  }
  return elements;
}

void ReductionTiler::plan_columns() {
  Axis& axis = reduced();
  const bool is_pairwise = pattern_ == Pattern::pairs;
  const bool merges_slowly =
      any_reduction(body_, [](const MethodTraits& method) { return method.parts > 3; });
  int elements = 1;
  if (is_pairwise) {
    elements = tile_for_sharing();
    tile_for_memory(tiled_.tiling.reduced, power_within(2 * most_work / work_ / elements, 4));
  } else {
    const double by_registers =
        has_phases_ ? most_resident / std::ceil(static_cast<double>(axis.size) / 32) : 8;
    tile_for_memory(kept_.back(),
                    power_within(std::min(by_registers, most_work / work_), merges_slowly ? 2 : 8));
    elements = body_.axes[kept_.back()].tile;
  }
  const std::int64_t tiles = tiles_on(kept_);
  const int unroll = axis.tile > 1                 ? 1
                     : body_.is_small()            ? std::min(usual_unroll(1), 4)
                     : merges_slowly && work_ < 40 ? 16
                                                   : usual_unroll(elements);
  const int each = has_phases_ && !is_pairwise
                       ? power_within(most_resident_work / work_, most_resident) / elements
                       : unroll;
  const bool is_alone =
      has_phases_ || (body_.elements() <= 16 * worth_two_passes && axis.size <= 4096);
  const int lanes = is_alone && !is_pairwise && !body_.is_small() && axis.tiles() > 8 * each
                        ? largest_group()
                        : usual_group();
  // Lanes that share no result need no barrier. Teams are for where there are too few of those.
  const std::int64_t wanted =
      divide_up((is_pairwise ? 64 : 128) * machine_.target.resident_groups, tiles);
  // Unaligned rows share sectors between neighbouring groups, so those are wide.
  const int side_by_side = power_to_cover(tiles, is_pairwise     ? 32
                                                 : is_alone      ? std::max(8 / elements, 2)
                                                 : elements == 1 ? lanes
                                                                 : 32);
  teams_.size =
      power_to_cover(divide_up(axis.tiles(), std::max(each, 1)), std::max(lanes / side_by_side, 1));
  if (!has_phases_ || is_pairwise) teams_.size = power_to_cover(wanted, teams_.size);
  teams_.count = std::max(lanes / teams_.size, 1);
  if (teams_.size <= 8) teams_.count = usual_group() / teams_.size;
  axis.walk.unroll = unroll;
  if (!body_.is_small() && divide_up(axis.tiles(), teams_.size) <= each) return make_resident();
  // A chunk's states must be few beside its elements.
  int parts = 0;
  for (const Step& step : body_.steps) parts += step.is_across() ? step.method.parts : 0;
  if (!is_alone)
    chunk_for_groups(is_pairwise ? 32 : std::max(32 * parts / (unroll * teams_.size), 4));
}

void ReductionTiler::fit_shared_memory() {
  std::int64_t bytes = 0;
  for (const Step& step : body_.steps) {
    if (step.is_across())
      bytes += step.method.parts * std::max({size_of(step.method.type), size_of(step.type)});
  }
  const auto needed = [&] {
    const int within = std::min(teams_.size, teams_.subgroup_size);
    const std::int64_t merging = teams_.size == within ? 0 : teams_.size * teams_.count / within;
    std::int64_t points = 1;
    for (const int axis : kept_) points *= body_.axes[axis].tile;
    if (teams_.along_rows || teams_.size == 1) return merging * points * bytes;
    return (merging + (teams_.size + 1) * teams_.count * points) * bytes;
  };
  while (needed() > machine_.shared_bytes - 1024) {
    const auto tiled =
        std::ranges::find_if(kept_, [&](int axis) { return body_.axes[axis].tile > 1; });
    if (tiled != kept_.end()) {
      body_.axes[*tiled].tile /= 2;
    } else if (teams_.count > 1) {
      teams_.count /= 2;
    } else if (body_.order) {
      if (std::exchange(teams_.along_rows, true)) return;
    } else {
      teams_.size /= 2;
      reduced().walk = {usual_unroll(reduced().tile)};
    }
  }
}

void ReductionTiler::chunk_for_groups(int fewest_rounds, int waves) {
  const std::int64_t round = std::int64_t{teams_.size} * reduced().walk.unroll;
  const std::int64_t groups = divide_up(tiles_on(kept_), teams_.count);
  const std::int64_t chunks =
      std::min(std::int64_t{waves} * machine_.target.resident_groups / groups,
               reduced().tiles() / (round * fewest_rounds));
  if (chunks > 1) tiled_.chunk_tiles = divide_up(reduced().tiles(), chunks);
}

int ReductionTiler::largest_group() const {
  const bool is_wide =
      any_reduction(body_, [](const MethodTraits& method) { return size_of(method.type) == 8; });
  // The largest groups leave a lane few registers, and a row takes most of those.
  const double most = has_phases_ && teams_.along_rows ? 50 : 150;
  return power_within(machine_.group_lanes, is_wide || work_ > most ? 512 : 1024);
}

}  // namespace lanewise::detail::tensor
