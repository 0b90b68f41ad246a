// Teams for a reproducible reduction, on any device.
#include "tensor/schedule/reductions/tiler.hpp"

namespace lanewise::detail::tensor {

void ReductionTiler::follow(const FixedOrder& order) {
  Axis& axis = reduced();
  set_tile(axis, order.tile);
  axis.walk = order.walk();
  teams_.size = order.team;
  tiled_.chunk_tiles = order.chunk_tiles;
  int each = order.tile * order.unroll;
  const double held = static_cast<double>(order.rounds()) * each;
  if (has_phases_ && machine_.is_gpu() &&
      held <= std::min(most_resident_work / work_, most_resident * 1.5)) {
    axis.walk.is_resident = true;
    axis.walk.rounds = static_cast<int>(order.rounds());
    each *= axis.walk.rounds;
  }
  int lanes = usual_group();
  if (machine_.is_gpu() && !body_.is_small()) {
    if (pattern_ == Pattern::pairs) {
      tile_for_sharing(each);
    } else if (teams_.along_rows) {
      take_several_rows();
    } else {
      const double by_registers = (is_plain() && !has_phases_ ? 64.0 : 32.0) / each;
      tile_for_memory(kept_.back(),
                      power_within(std::min(by_registers, 2 * most_work / work_ / each), 8));
    }
  }
  if (!teams_.along_rows && teams_.size > 16)
    lanes =
        std::min(largest_group(), teams_.size >= 256 && is_plain() && !has_phases_ ? 1024 : 512);
  if (!machine_.is_gpu())
    lanes = teams_.subgroup_size * (teams_.along_rows ? 1 : std::min(teams_.size, 32));
  teams_.count = teams_.size == 1 ? usual_group() : std::max(lanes / teams_.size, 1);
  if (!teams_.along_rows && teams_.size > 1)
    teams_.count = power_to_cover(tiles_on(kept_), teams_.count);
  fit_shared_memory();
}

}  // namespace lanewise::detail::tensor
