#include "grid/planner.hpp"

#include <algorithm>
#include <bit>

#include "grid/schedules.hpp"

namespace lanewise::detail::grid {
namespace {

int unless_tuned(int tuned, int chosen) { return tuned != 0 ? tuned : chosen; }

class Planner {
 public:
  Planner(const Recipe& recipe, const Setting& setting, const DeviceState& device)
      : recipe_(recipe),
        setting_(setting),
        limits_(device.info.limits),
        target_(device.backend->target),
        tuned_(tuning()) {
    recipe.program.walk(recipe.program.body,
                        [&](ir::Value, const ir::Instr& instr) { cost_ += cost_of(instr.op); });
    std::vector<DType> types = recipe.results;
    for (const int field : recipe.fields) types.push_back(recipe.type_of(field));
    for (const DType type : types) {
      bytes_ += size_of(type);
      largest_ = std::max(largest_, size_of(type));
    }
  }

  std::unique_ptr<Schedule> plan(int steps) const {
    std::unique_ptr<Schedule> schedule;
    // The unoptimised device stays with the definition, so that it checks the others.
    if (is_straight(recipe_) && target_.passes != 0)
      schedule = target_.grid == Grid::hardware ? plan_march(steps) : plan_skew(steps);
    return schedule != nullptr ? std::move(schedule) : make_direct(recipe_, setting_);
  }

 private:
  /// The steps after which arithmetic takes longer than memory, on a device that does
  /// `operations_per_byte` in the time that it moves one.
  int balanced_steps(int operations_per_byte, int cost) const {
    return std::max(operations_per_byte * bytes_ / std::max(cost, 1), 1);
  }

  std::unique_ptr<Schedule> plan_march(int most) const {
    const int rank = setting_.rank;
    const int shared_cost = Pipeline(unroll(recipe_, setting_, {}), {}).cost;
    const bool is_heavy = shared_cost > 100;
    // A GPU that is emulated on the processor takes many seconds to compile a long loop.
    const bool emulated = target_.cuts_loops;
    MarchShape shape;
    shape.shuffles = tuned_.shuffles >= 0 && limits_.subgroup_size >= 16 &&
                     target_.min_subgroup_size == target_.max_subgroup_size;
    if (rank == 1 && !shape.shuffles) return nullptr;
    shape.lanes = shape.shuffles ? limits_.subgroup_size : rank == 3 ? 32 : 64;
    const int threads = static_cast<int>(std::bit_floor(0U + std::min(limits_.group_lanes, 512)));
    shape.prefetch =
        rank == 1 ? 0 : unless_tuned(tuned_.prefetch, rank == 2 && !is_heavy && !emulated ? 3 : 1);
    shape.unroll = unless_tuned(tuned_.unroll, is_heavy || emulated ? 1 : 0);
    const int widest = emulated ? 1 : std::min(is_heavy ? 2 : 4, 16 / largest_);

    const int deepest = std::min(balanced_steps(10, shared_cost), rank == 3 ? 3 : emulated ? 4 : 8);
    for (shape.steps = std::min(most, unless_tuned(tuned_.steps, deepest)); shape.steps > 0;
         --shape.steps) {
      // One step is limited by memory, unless neighbours repeat much of each other's arithmetic.
      const bool saves_work = balanced_steps(4, cost_) == 1 && 4 * shared_cost < 3 * cost_;
      if (shape.steps == 1 && unless_tuned(tuned_.marches, saves_work ? 1 : -1) < 0) break;
      // Smaller patches and groups are for a single step: a shallower pass does better than they.
      for (int shrink = 0; shrink < (shape.steps <= 2 ? 3 : 1); ++shrink) {
        shape.width = unless_tuned(tuned_.width, std::max(widest >> shrink, 1));
        shape.height = rank < 3 ? 1 : unless_tuned(tuned_.height, is_heavy ? 1 : 2);
        shape.teams = rank < 3 ? 1 : unless_tuned(tuned_.teams, threads / shape.lanes);
        if (std::unique_ptr<Schedule> schedule = try_march(shape)) return schedule;
      }
    }
    return nullptr;
  }

  std::unique_ptr<Schedule> try_march(const MarchShape& shape) const {
    const bool deep = shape.steps > 1;
    const Pipeline inner(unroll(recipe_, setting_, {shape.steps, deep, false}), shape);
    std::optional<Pipeline> edge;
    if (deep &&
        std::ranges::any_of(axes, [&](int axis) { return has_edges(recipe_, setting_, axis); }))
      edge.emplace(unroll(recipe_, setting_, {shape.steps, deep, true}), shape);
    const Pipeline& larger = edge ? *edge : inner;
    const Outline outline(inner, edge ? &*edge : nullptr);

    std::int64_t shared_bytes = 0;
    for (const auto& [type, cells] : outline.shared_cells)
      shared_bytes += cells * size_of(type) + 16;
    // A thread has 255 registers, and a group 65,536. Addresses and the beat's own values need
    // some.
    const bool is_tuned = tuned_.steps != 0;
    const int registers =
        std::min(65536 / shape.threads(), is_tuned ? 255 : 168) - (is_tuned ? 0 : 48);
    const int beats = unless_tuned(shape.unroll, larger.longest_window + 1);
    const bool fits = shared_bytes <= limits_.shared_bytes &&
                      shape.threads() <= limits_.group_lanes &&
                      std::max(inner.registers, larger.registers) <= registers &&
                      std::int64_t{larger.cost} * shape.patch() * beats <= 12000;
    const bool pays =
        outline.tile[y] > 0 && outline.tile[x] > 0 &&
        (is_tuned || 5 * outline.tile[y] * outline.tile[x] >= 3 * shape.threads() * shape.patch());
    if (!fits || !pays) return nullptr;
    return make_march(recipe_, setting_, inner, edge ? &*edge : nullptr, tuned_.chunk);
  }

  std::unique_ptr<Schedule> plan_skew(int most) const {
    const int rank = setting_.rank;
    const Triple& radius = recipe_.widest;
    SkewShape shape{};
    shape.lanes = target_.max_subgroup_size;
    shape.batch = rank == 1 ? 1 : unless_tuned(tuned_.batch, rank == 2 && cost_ < 16 ? 4 : 2);
    const int deepest = std::min(balanced_steps(16, cost_), rank == 3 ? 4 : 27);
    for (shape.steps = std::min(most, unless_tuned(tuned_.steps, deepest)); shape.steps > 1;
         --shape.steps) {
      const Triple apron = skew_apron(recipe_, shape);
      const std::int64_t planes =
          std::bit_ceil(std::uint64_t{0} + (shape.steps + 1L) * radius[z] + shape.batch);
      const std::int64_t cells = (limits_.shared_bytes - 1024) / bytes_ / planes;
      // The rows of one step should stay in the first cache for the next.
      const std::int64_t row =
          unless_tuned(tuned_.row, rank == 3 ? 128 + 2 * apron[x]
                                             : 28672 / bytes_ / (shape.batch + 2 * radius[z]));
      shape.ring[z] = static_cast<int>(planes);
      shape.ring[x] = static_cast<int>(std::min(cells, row) / shape.lanes * shape.lanes);
      shape.ring[y] = rank == 3 ? static_cast<int>(cells / std::max(shape.ring[x], 1)) : 1;
      const int least = tuned_.steps != 0 ? 3 : 6;
      if (shape.ring[x] > least * apron[x] - shape.lanes && shape.ring[x] > 0 &&
          shape.ring[y] >= std::max(least * apron[y], 1))
        return make_skew(recipe_, setting_, shape);
    }
    return nullptr;
  }

  const Recipe& recipe_;
  const Setting& setting_;
  const DeviceLimits& limits_;
  const Target& target_;
  const Tuning& tuned_;
  int cost_ = 0;     // Of one cell on its own.
  int bytes_ = 0;    // That one cell reads and writes.
  int largest_ = 1;  // Of their types.
};

}  // namespace

Tuning& tuning() {
  thread_local Tuning own;
  return own;
}

std::shared_ptr<Schedule> StencilState::schedule_for(const DeviceState& device,
                                                     const Setting& setting, int steps) {
  std::string key = setting.key();
  add_to_key(key, reinterpret_cast<std::uintptr_t>(&device), steps, tuning());
  const std::lock_guard lock(mutex_);
  constexpr std::size_t most_schedules = 256;
  if (schedules_.size() >= most_schedules) schedules_.clear();
  std::shared_ptr<Schedule>& schedule = schedules_[key];
  if (schedule == nullptr) schedule = Planner(recipe, setting, device).plan(steps);
  return schedule;
}

std::shared_ptr<Schedule> StencilState::latest() {
  const std::lock_guard lock(mutex_);
  return latest_;
}

void StencilState::set_latest(std::shared_ptr<Schedule> schedule) {
  const std::lock_guard lock(mutex_);
  latest_ = std::move(schedule);
}

}  // namespace lanewise::detail::grid
