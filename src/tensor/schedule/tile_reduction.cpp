// A team of lanes takes a tile of the kept axes, and walks the reduced one. If that would leave
// the device idle, the reduced axis is cut into chunks, and a second pass merges their states. The
// order of the arithmetic depends only on the plan, so results repeat.
#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <utility>

#include "tensor/schedule/arrangement.hpp"
#include "tensor/schedule/passes.hpp"
#include "tensor/schedule/tiling.hpp"

namespace lanewise::detail::tensor {
namespace {

using Role = Axis::Role;

/// Of all the elements that a lane takes in one round, and in a round that is its only one.
constexpr double most_work = 1200;
constexpr double most_resident_work = 5000;
constexpr int most_resident = 32;
/// For fewer elements than this, a second launch takes a GPU longer than the work.
constexpr double worth_two_passes = 150'000;
/// A processor's plans must not depend on its threads, so they aim at this many groups.
constexpr std::int64_t processor_groups = 64;

enum class Pattern : std::uint8_t {
  rows,     // Memory is contiguous along a reduced axis.
  columns,  // It is along a kept one.
  pairs,    // Every element is read many times, so the work counts and the memory does not.
};

Pattern pattern_of(const Body& body) {
  const std::int64_t kept = body.size_of(Role::kept);
  double largest = 0;
  for (const Access& access : body.accesses()) {
    if (access.step >= 0 ||
        (body.places[access.place].index.axes() & body.set_of(Role::reduced)) != 0)
      largest = std::max(largest, access.bytes / access.element_bytes);
  }
  const double terms = body.elements() * static_cast<double>(body.size_of(Role::inner));
  if (kept >= 32 && terms >= 8 * std::max<double>(largest, small_kernel)) return Pattern::pairs;
  const Affine guide = guide_of(body);
  int fastest = -1;
  for (int axis = 0; axis < std::ssize(body.axes); ++axis) {
    if (guide.by[axis] == 0 || body.axes[axis].role == Role::inner) continue;
    if (fastest < 0 || std::abs(guide.by[axis]) < std::abs(guide.by[fastest])) fastest = axis;
  }
  return fastest >= 0 && body.axes[fastest].role == Role::kept ? Pattern::columns : Pattern::rows;
}

template <class Test>
bool any_reduction(const Body& body, const Test& test) {
  return std::ranges::any_of(
      body.steps, [&](const Step& step) { return step.is_across() && test(step.method); });
}

/// Whether reduced axes, as `arrange` gives them, are better not joined. A processor would divide
/// in each lane and gather, where the last axis alone fills its vectors.
bool stay_apart(const Body& body, const std::vector<int>& axes, const Machine& machine) {
  return !machine.is_gpu() && axes.size() > 1 &&
         body.axes[axes.back()].size >= 2 * machine.target.known_subgroup_size();
}

class ReductionTiler {
 public:
  ReductionTiler(Body body, std::vector<ArrayInfo>& arrays, const Machine& machine)
      : tiled_{std::move(body)},
        arrays_(arrays),
        machine_(machine),
        has_phases_(body_.has_phases()) {
    tiled_.tiling.style = Style::teams;
    tiled_.tiling.is_gpu = machine.is_gpu();
    teams_.subgroup_size = machine.target.known_subgroup_size();
    choose_reduced_axis();
    pattern_ = pattern_of(body_);
    teams_.along_rows =
        pattern_ == Pattern::rows || (pattern_ == Pattern::pairs && body_.order &&
                                      body_.order->is_along_rows && body_.order->team > 1);
    kept_ = arrange(body_, Role::kept, pattern_ == Pattern::pairs ? Affine() : guide_of(body_));
    for (int axis = 0; axis < std::ssize(body_.axes); ++axis) {
      if (body_.axes[axis].role != Role::kept) unfinished_ &= ~only(axis);
    }
    tile_inner_axes(body_, arrays, machine);
    work_ = body_.work() - body_.work(0, body_.set_of(Role::reduced));
    for (const int axis : body_.axes_in(Role::inner))
      work_ += (body_.axes[axis].tile - 1) * body_.work(only(axis));
  }

  /// Returns the second pass, if there is one.
  std::optional<Body> run(std::vector<Tiled>& kernels) {
    if (body_.order) {
      follow(*body_.order);
    } else if (!machine_.is_gpu()) {
      pattern_ == Pattern::rows ? plan_vectors() : plan_lanes();
    } else {
      pattern_ == Pattern::rows ? plan_rows() : plan_columns();
      fit_shared_memory();
    }
    std::optional<Body> second = cut_into_chunks();
    // A processor's lanes are consecutive only if no division gives their indices.
    if (!machine_.is_gpu() && !teams_.along_rows && body_.axes[kept_.back()].size >= 16) {
      tiled_.tiling.outer.assign(kept_.begin(), kept_.end() - 1);
      kept_.erase(kept_.begin(), kept_.end() - 1);
      teams_.count = power_to_cover(tiles_on(kept_), teams_.count);
    }
    if (body_.chunk_axis >= 0)
      tiled_.tiling.outer.push_back(tiled_.tiling.chunk = body_.chunk_axis);
    const std::int64_t groups = divide_up(tiles_on(kept_), teams_.count),
                       outer = tiles_on(tiled_.tiling.outer);
    tiled_.group =
        teams_.along_rows ? Shape{teams_.count, teams_.size} : Shape{teams_.size, teams_.count};
    tiled_.counts = teams_.along_rows ? Shape{groups, outer} : Shape{outer, groups};
    kernels.push_back(std::move(tiled_));
    return second;
  }

 private:
  Axis& reduced() { return body_.axes[tiled_.tiling.reduced]; }
  bool is_plain() const {
    return !any_reduction(body_, [](const MethodTraits& method) { return !method.plain; });
  }
  int usual_group() const { return machine_.target.default_group_lanes; }
  int largest_group() const {
    const bool is_wide =
        any_reduction(body_, [](const MethodTraits& method) { return size_of(method.type) == 8; });
    // The largest groups leave a lane few registers, and a row takes most of those.
    const double most = has_phases_ && teams_.along_rows ? 50 : 150;
    return power_within(machine_.group_lanes, is_wide || work_ > most ? 512 : 1024);
  }

  std::int64_t tiles_on(const std::vector<int>& axes) const {
    std::int64_t tiles = 1;
    for (const int axis : axes) tiles *= body_.axes[axis].tiles();
    return tiles;
  }

  /// Several reduced axes run as one, by division; or all but one are left to a second pass.
  void choose_reduced_axis() {
    // Positions must ascend.
    const bool is_ordered = body_.order || any_reduction(body_, [](const MethodTraits& method) {
                              return method.has_positions();
                            });
    std::vector<int> axes = arrange(body_, Role::reduced, is_ordered ? Affine() : guide_of(body_));
    // Each short row would pay for merging its lanes, which takes long unless the method is plain.
    const bool is_apart =
        stay_apart(body_, axes, machine_) && (is_plain() || body_.axes[axes.back()].size >= 256);
    if (has_phases_ || is_ordered || body_.elements() <= worth_two_passes ||
        (body_.size_of(Role::reduced) <= 4096 && !is_apart)) {
      join_axes(body_, axes, 0);
    } else {
      const auto size = [&](int axis) { return body_.axes[axis].size; };
      const int chosen =
          is_apart || size(axes.back()) >= 256 ? axes.back() : std::ranges::max(axes, {}, size);
      for (const int axis : std::exchange(axes, {chosen})) {
        if (axis == chosen) continue;
        body_.axes[axis].role = Role::kept;
        unfinished_ |= only(axis);
      }
    }
    tiled_.tiling.reduced = axes[0];
    body_.annotate();
  }

  /// The widest tile that divides an axis and makes aligned accesses.
  void tile_for_memory(int number, int most) {
    Axis& axis = body_.axes[number];
    int tile = std::min(widest_tile(body_, number, machine_), most);
    while (tile > 1 && (axis.size % tile != 0 || !is_aligned(body_, arrays_, number, tile)))
      tile /= 2;
    set_tile(axis, tile);
  }

  void set_tile(Axis& axis, int tile) {
    axis.tile = tile;
    if (!axis.digits.empty() && body_.axes[axis.digits.back()].size % tile == 0)
      body_.axes[axis.digits.back()].tile = tile;
  }

  void make_resident() {
    Walk& walk = reduced().walk;
    walk.unroll = static_cast<int>(divide_up(reduced().tiles(), teams_.size));
    walk.is_resident = true;
    walk.is_exact = reduced().tiles() % teams_.size == 0;
  }

  /// Enough loads in flight to fill the bus, without many copies of a long body.
  int usual_unroll(int elements) const {
    return power_within(most_work / work_ / elements,
                        (elements == 1 ? 8 : 4) / (work_ > 40 ? 2 : 1));
  }

  /// A lane with little to read does so, or the bus would wait for groups to start.
  void take_several_rows() {
    Axis& row = body_.axes[kept_.back()];
    if (row.size * teams_.size < 1 << 20) return;
    const auto each = static_cast<double>(divide_up(reduced().size, teams_.size));
    row.tile = power_within(std::min(8.0, most_work / 2 / work_) / each, 4);
  }

  void plan_rows() {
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
    while (rows * teams_.size < 16 * machine_.target.resident_groups &&
           teams_.size < usual_group() && 2 * teams_.size <= axis.tiles())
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

  /// Tiles on the kept axes let a lane use each load for several results.
  int tile_for_sharing(int unrolled = 1) {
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

  void plan_columns() {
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
      tile_for_memory(kept_.back(), power_within(std::min(by_registers, most_work / work_),
                                                 merges_slowly ? 2 : 8));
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
    teams_.size = power_to_cover(divide_up(axis.tiles(), std::max(each, 1)),
                                 std::max(lanes / side_by_side, 1));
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

  /// It leaves only the kept axes, and the shape of a group, to choose.
  void follow(const FixedOrder& order) {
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

  void fit_shared_memory() {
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

  /// On a processor a group is one vector, which streams through its row. Shorter rows get a lane
  /// each, and so do more of them if merging lanes takes long.
  void plan_vectors() {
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

  void plan_lanes() {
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

  void chunk_for_groups(int fewest_rounds, int waves = 2) {
    const std::int64_t round = std::int64_t{teams_.size} * reduced().walk.unroll;
    const std::int64_t groups = divide_up(tiles_on(kept_), teams_.count);
    const std::int64_t chunks =
        std::min(std::int64_t{waves} * machine_.target.resident_groups / groups,
                 reduced().tiles() / (round * fewest_rounds));
    if (chunks > 1) tiled_.chunk_tiles = divide_up(reduced().tiles(), chunks);
  }

  std::optional<Body> cut_into_chunks() {
    const std::int64_t tiles = reduced().tiles();
    const std::int64_t round = std::int64_t{teams_.size} * reduced().walk.unroll;
    std::int64_t& length = tiled_.chunk_tiles;
    length = length == 0 ? tiles : divide_up(length, round) * round;
    if (machine_.target.cuts_loops && !has_phases_ && !reduced().walk.is_resident)
      length =
          std::min(length, round * std::max<std::int64_t>(4096 / body_.size_of(Role::inner), 2));
    Walk& walk = reduced().walk;
    walk.levels = levels_for(divide_up(length, round));
    walk.is_exact = tiles % round == 0 && !body_.is_small();
    // Beside wide loads a GPU has time for the tests, and a second copy takes long to compile. With
    // levels, the copy also rounds differently.
    walk.peels = !machine_.is_gpu() || pattern_ == Pattern::pairs ||
                 (body_.order && walk.levels > 1) ||
                 (reduced().tile == 1 && work_ < 16 && !body_.is_small());
    if (length < tiles) {
      body_.chunk_axis = body_.add(Axis{divide_up(tiles, length)});
      unfinished_ |= only(body_.chunk_axis);
    }
    if (unfinished_ == 0) return std::nullopt;
    std::vector<int> order = kept_;
    std::ranges::stable_partition(
        order, [&](int axis) { return ((unfinished_ & only(axis)) == 0) == teams_.along_rows; });
    if (body_.chunk_axis >= 0)
      order.insert(teams_.along_rows ? order.end() : order.begin(), body_.chunk_axis);
    Body second = split_passes(body_, std::move(order), unfinished_, arrays_);
    if (body_.order) second.order = body_.order->of_chunks(body_.axes[body_.chunk_axis].size);
    return second;
  }

  Tiled tiled_;
  Body& body_ = tiled_.body;
  Teams& teams_ = tiled_.tiling.teams;
  std::vector<int>& kept_ = tiled_.tiling.inner;
  std::vector<ArrayInfo>& arrays_;
  const Machine& machine_;
  bool has_phases_;
  Pattern pattern_ = Pattern::rows;
  /// Of one element of the reduced axis.
  double work_ = 0;
  /// The kept axes that a second pass reduces.
  AxisSet unfinished_ = 0;
};

}  // namespace

void tile_reduction(Body body, std::vector<ArrayInfo>& arrays, const Machine& machine,
                    std::vector<Tiled>& kernels) {
  for (std::optional<Body> next = std::move(body); next;)
    next = ReductionTiler(*std::move(next), arrays, machine).run(kernels);
}

bool can_keep_rows(const Body& body, const Machine& machine) {
  if (!body.has_phases()) return true;
  if (body.order && body.order->chunk_tiles != 0) return false;
  if (body.is_small()) return true;
  if (!machine.is_gpu()) {
    Body arranged = body;
    const std::vector<int> axes = arrange(arranged, Role::reduced, guide_of(body));
    if (stay_apart(arranged, axes, machine)) return false;
  }
  const std::int64_t rows = body.size_of(Role::kept), length = body.size_of(Role::reduced);
  switch (pattern_of(body)) {
    case Pattern::rows:
      return length <= 1 << 15 || (rows >= (machine.is_gpu() ? 128 : 32) && length <= 1 << 18);
    case Pattern::columns: return length <= (machine.is_gpu() ? 1024 : 64);
    default: return rows >= 2048 || length <= 1024;
  }
}

}  // namespace lanewise::detail::tensor
