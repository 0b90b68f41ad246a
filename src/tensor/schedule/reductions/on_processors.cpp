// Teams for a processor: a vector along each row, or a lane for each result.
#include "tensor/schedule/reductions/tiler.hpp"

namespace lanewise::detail::tensor {
namespace {

/// A processor's plans must not depend on its threads, so they aim at this many groups.
constexpr std::int64_t processor_groups = 64;

}  // namespace

void ReductionTiler::plan_vectors() {
  Axis& axis = reduced();
  const int vector = teams_.subgroup_size;
  if (axis.size < (is_plain() ? 2 : 4) * vector) return plan_lanes();
  teams_.size = vector;
  axis.walk.unroll =
      power_within(std::min(most_work / 4 / work_, static_cast<double>(axis.size) / vector),
                   body_.is_small() ? 4 : 8);
  const std::int64_t chunks =
      std::min(divide_up(processor_groups, tiles_on(kept_)), axis.size / 8192);
  if (!has_phases_ && chunks > 1 && !body_.is_small())
    tiled_.chunk_tiles = divide_up(axis.size, chunks);
}

void ReductionTiler::plan_lanes() {
  Axis& axis = reduced();
  teams_.count = usual_group();
  axis.walk.unroll =
      power_within(most_work / 4 / work_, body_.is_small() || pattern_ == Pattern::pairs ? 4 : 8);
  if (axis.size <= 16 && !body_.is_small() && static_cast<double>(axis.size) * work_ <= most_work)
    return make_resident();
  if (has_phases_ || body_.is_small()) return;
  const std::int64_t columns = tiles_on(kept_);
  // A vector that walks down few rows leaves them in the cache for the next.
  const std::int64_t length =
      pattern_ == Pattern::columns && body_.axes[kept_.back()].size > 64
          ? 32
          : std::max<std::int64_t>(
                axis.size / divide_up(processor_groups, divide_up(columns, teams_.count)), 256);
  if (axis.size > 2 * length)
    tiled_.chunk_tiles =
        pattern_ == Pattern::columns ? std::min<std::int64_t>(length, 512) : length;
}

}  // namespace lanewise::detail::tensor
