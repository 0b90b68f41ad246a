#include "grid/planner.hpp"

#include <algorithm>
#include <bit>

#include "core/float_mode.hpp"
#include "grid/schedules.hpp"

namespace lanewise::detail::grid {
namespace {

constexpr std::size_t most_cached = 256;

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
    if (recipe_.has_series()) {
      const int arrays = recipe_.program.parameter_count + static_cast<int>(recipe_.results.size());
      const int fitting = 1 + std::max(most_arrays - arrays, 0) / (recipe_.feeds + recipe_.taps);
      steps = std::min({steps, fitting, 8});
    }
    std::unique_ptr<Schedule> schedule;
    // The unoptimised device stays with the definition, so that it checks the others.
    if (target_.passes != 0 && is_straight(recipe_) &&
        std::ranges::max(recipe_.widest) <= most_steps)
      schedule = target_.placement == Placement::hardware ? plan_march(steps) : plan_skew(steps);
    return schedule != nullptr ? std::move(schedule) : make_direct(recipe_, setting_);
  }

 private:
  /// The steps after which arithmetic takes longer than memory, on a device that does
  /// `operations_per_byte` in the time that it moves one.
  int balanced_steps(int operations_per_byte, int cost) const {
    return std::max(operations_per_byte * bytes_ / std::max(cost, 1), 1);
  }

  std::unique_ptr<Schedule> plan_march(int most) const {
    const int cost =
        Pipeline(unroll(recipe_, setting_, {.deep = recipe_.inset.has_value()}), {}).cost;
    // One step is limited by memory, unless neighbours repeat much of each other's arithmetic.
    const bool saves_work = balanced_steps(4, cost_) == 1 && 4 * cost < 3 * cost_;
    const int fewest = unless_tuned(tuned_.marches, saves_work ? 1 : -1) > 0 ? 1 : 2;
    // The loop for groups at a boundary needs more registers than the usual one.
    const int flat = is_emulated() ? 4 : is_bounded() ? 8 : 12;
    const int deepest = std::min(balanced_steps(10, cost), setting_.rank == 3 ? 3 : flat);
    for (int steps = std::min(most, unless_tuned(tuned_.steps, deepest)); steps >= fewest;
         --steps) {
      MarchShape shape = march_shape(steps, cost > 100);
      if (setting_.rank == 1 && !shape.shuffles) return nullptr;
      // Smaller patches are the last resort: a shallower pass does better than they.
      do {
        if (std::unique_ptr<Schedule> schedule = try_march(shape)) return schedule;
      } while (steps <= 2 && shrink(shape));
    }
    return nullptr;
  }

  bool is_bounded() const {
    return std::ranges::any_of(axes, [&](int axis) { return has_edges(recipe_, setting_, axis); });
  }
  /// A GPU that is emulated on the processor takes many seconds to compile a long loop.
  bool is_emulated() const { return target_.cuts_loops; }

  /// Light arithmetic needs wide accesses and several loads in flight. Heavy arithmetic hides the
  /// loads by itself, and needs the registers.
  MarchShape march_shape(int steps, bool is_heavy) const {
    const int rank = setting_.rank;
    MarchShape shape{.steps = steps};
    shape.shuffles = tuned_.shuffles >= 0 && limits_.subgroup_size >= 16 &&
                     target_.min_subgroup_size == target_.max_subgroup_size;
    shape.lanes = shape.shuffles ? limits_.subgroup_size : rank == 3 ? 32 : 64;
    const bool is_brief = is_heavy || is_emulated();
    // Each step's feeds and taps are accesses in flight too, and registers are better spent on
    // depth.
    const bool streams = recipe_.has_series() && steps > 1;
    const int widest = is_emulated() ? 1 : is_heavy || streams || rank == 3 ? 2 : 4;
    shape.width = unless_tuned(tuned_.width, std::min(widest, 16 / largest_));
    const bool only_taps = streams && recipe_.feeds == 0;
    const int ahead = is_brief || rank == 3 ? 1 : steps > 8 || only_taps ? 2 : 3;
    shape.prefetch = rank == 1 ? 0 : unless_tuned(tuned_.prefetch, ahead);
    shape.unroll = unless_tuned(tuned_.unroll, is_brief ? 1 : 0);
    if (rank < 3) return shape;
    const int threads = std::min(limits_.group_lanes, is_heavy ? 512 : 256);
    shape.height = unless_tuned(tuned_.height, is_heavy ? 1 : 4);
    shape.teams =
        unless_tuned(tuned_.teams, static_cast<int>(std::bit_floor(0U + threads / shape.lanes)));
    return shape;
  }

  static bool shrink(MarchShape& shape) {
    if (shape.patch() == 1) return false;
    (shape.height > shape.width ? shape.height : shape.width) /= 2;
    return true;
  }

  std::unique_ptr<Schedule> try_march(const MarchShape& shape) const {
    const bool deep = shape.steps > 1;
    const Pipeline inner(unroll(recipe_, setting_, {shape.steps, deep, false}), shape);
    std::optional<Pipeline> edge;
    if (deep && is_bounded())
      edge.emplace(unroll(recipe_, setting_, {shape.steps, deep, true}), shape);
    const Pipeline& larger = edge ? *edge : inner;
    const Outline outline(inner, edge ? &*edge : nullptr);

    std::int64_t shared_bytes = 0;
    for (const auto& [type, cells] : outline.shared_cells)
      shared_bytes += cells * size_of(type) + 16;
    if (shared_bytes > limits_.shared_bytes || shape.threads() > limits_.group_lanes ||
        outline.tile[y] <= 0 || outline.tile[x] <= 0)
      return nullptr;

    // A group has 65,536 registers. Addresses and the beat's own values need their share.
    // Feeds wait in registers, and gain more from depth than from a third group at a time.
    const int most = recipe_.feeds > 0 && setting_.rank == 2 ? 200 : 168;
    const int registers = std::min(65536 / shape.threads(), most) - 48;
    const int beats = unless_tuned(shape.unroll, larger.longest_window + 1);
    const bool pays = std::max(inner.registers, larger.registers) <= registers &&
                      std::int64_t{larger.cost} * shape.patch() * beats <= 12000 &&
                      5 * outline.tile[y] * outline.tile[x] >= 3 * shape.threads() * shape.patch();
    if (!pays && tuned_.steps == 0) return nullptr;
    return make_march(recipe_, setting_, inner, edge ? &*edge : nullptr, tuned_.chunk);
  }

  std::unique_ptr<Schedule> plan_skew(int most) const {
    // A few threads cannot fill the memory's bandwidth, and lose more by the copies than they save.
    if (recipe_.has_series() && target_.resident_groups < 4 && tuned_.steps == 0) return nullptr;
    const int rank = setting_.rank;
    const Triple& radius = recipe_.widest;
    SkewShape shape{};
    const int lanes = shape.lanes = target_.max_subgroup_size;
    // The widest vectors come with twice the registers.
    const int batch = rank == 3 || cost_ >= 16 ? 2 : lanes >= 32 ? 4 : 3;
    shape.batch = rank == 1 ? 1 : unless_tuned(tuned_.batch, batch);
    const int deepest = std::min(balanced_steps(20, cost_), rank == 3 ? 4 : most_steps);
    for (shape.steps = std::min(most, unless_tuned(tuned_.steps, deepest)); shape.steps > 1;
         --shape.steps) {
      const Triple apron = skew_apron(recipe_, shape);
      const int padding = 2 * round_up(radius[x], lanes);  // It is hardly touched.
      const int overlap = 2 * apron[x] - padding;
      const std::int64_t planes = (shape.steps + 1L) * radius[z] + shape.batch;
      const std::int64_t cells = (limits_.shared_bytes - 1024) / bytes_ / planes;
      // The rows of one step should stay in the first cache for the next.
      const std::int64_t cached =
          rank == 3 ? 128 + overlap : 24576 / bytes_ / (shape.batch + 2L * radius[z]);
      // Feeds and taps go to memory at every step, which needs longer rows.
      const std::int64_t row = unless_tuned(
          tuned_.row,
          static_cast<int>(cached) * (recipe_.has_series() && rank < 3 ? 4 : 1) + padding);
      shape.ring[z] = static_cast<int>(planes);
      shape.ring[x] = static_cast<int>(std::min(cells, row) / lanes * lanes);
      shape.ring[y] = rank == 3 ? static_cast<int>(cells / std::max(shape.ring[x], 1)) : 1;
      // Tiles should be at least twice what they repeat of their neighbours.
      const Triple tile = shape.ring - apron - apron;
      const int least = tuned_.steps != 0 ? 0 : 2;
      if (tile[x] >= std::max(least * overlap, lanes) &&
          tile[y] >= std::max(least * 2 * apron[y], 1))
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
  const DefaultFloatMode mode;
  if (schedules_.size() >= most_cached) schedules_.clear();
  std::shared_ptr<Schedule>& schedule = schedules_[key];
  if (schedule == nullptr) schedule = Planner(recipe, setting, device).plan(steps);
  return schedule;
}

std::shared_ptr<void> StencilState::find_derived(
    const std::string& key, const std::function<std::shared_ptr<void>()>& make) {
  const std::lock_guard lock(mutex_);
  const DefaultFloatMode mode;
  if (derived_.size() >= most_cached) derived_.clear();
  std::shared_ptr<void>& found = derived_[key];
  if (found == nullptr) found = make();
  return found;
}

std::shared_ptr<Schedule> StencilState::latest() {
  const std::lock_guard lock(mutex_);
  return latest_;
}

void StencilState::set_latest_to_that_of(const std::shared_ptr<StencilState>& other) {
  // A schedule refers to its stencil's recipe.
  const auto both =
      std::make_shared<std::pair<std::shared_ptr<StencilState>, std::shared_ptr<Schedule>>>(
          other, other->latest());
  set_latest({both, both->second.get()});
}

void StencilState::set_latest(std::shared_ptr<Schedule> schedule) {
  const std::lock_guard lock(mutex_);
  latest_ = std::move(schedule);
}

}  // namespace lanewise::detail::grid
