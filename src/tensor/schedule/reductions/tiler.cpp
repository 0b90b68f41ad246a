#include "tensor/schedule/reductions/tiler.hpp"

#include <cstdlib>
#include <utility>

#include "tensor/schedule/passes.hpp"

namespace lanewise::detail::tensor {
namespace {

using Role = Axis::Role;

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

/// Whether reduced axes, as `arrange` gives them, are better not joined. A processor would divide
/// in each lane and gather, where the last axis alone fills its vectors.
bool stay_apart(const Body& body, const std::vector<int>& axes, const Machine& machine) {
  return !machine.is_gpu() && axes.size() > 1 &&
         body.axes[axes.back()].size >= 2 * machine.target.known_subgroup_size();
}

}  // namespace

ReductionTiler::ReductionTiler(Body body, std::vector<ArrayInfo>& arrays, const Machine& machine)
    : tiled_{std::move(body)}, arrays_(arrays), machine_(machine), has_phases_(body_.has_phases()) {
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

std::optional<Body> ReductionTiler::run(std::vector<Tiled>& kernels) {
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
  if (body_.chunk_axis >= 0) tiled_.tiling.outer.push_back(tiled_.tiling.chunk = body_.chunk_axis);
  const std::int64_t groups = divide_up(tiles_on(kept_), teams_.count),
                     outer = tiles_on(tiled_.tiling.outer);
  tiled_.group =
      teams_.along_rows ? Shape{teams_.count, teams_.size} : Shape{teams_.size, teams_.count};
  tiled_.counts = teams_.along_rows ? Shape{groups, outer} : Shape{outer, groups};
  kernels.push_back(std::move(tiled_));
  return second;
}

bool ReductionTiler::is_plain() const {
  return !any_reduction(body_, [](const MethodTraits& method) { return !method.plain; });
}

std::int64_t ReductionTiler::tiles_on(const std::vector<int>& axes) const {
  std::int64_t tiles = 1;
  for (const int axis : axes) tiles *= body_.axes[axis].tiles();
  return tiles;
}

void ReductionTiler::choose_reduced_axis() {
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

void ReductionTiler::set_tile(Axis& axis, int tile) {
  axis.tile = tile;
  if (!axis.digits.empty() && body_.axes[axis.digits.back()].size % tile == 0)
    body_.axes[axis.digits.back()].tile = tile;
}

void ReductionTiler::make_resident() {
  Walk& walk = reduced().walk;
  walk.unroll = static_cast<int>(divide_up(reduced().tiles(), teams_.size));
  walk.is_resident = true;
  walk.is_exact = reduced().tiles() % teams_.size == 0;
}

std::optional<Body> ReductionTiler::cut_into_chunks() {
  const std::int64_t tiles = reduced().tiles();
  const std::int64_t round = std::int64_t{teams_.size} * reduced().walk.unroll;
  std::int64_t& length = tiled_.chunk_tiles;
  length = length == 0 ? tiles : divide_up(length, round) * round;
  if (machine_.target.cuts_loops && !has_phases_ && !reduced().walk.is_resident)
    length = std::min(length, round * std::max<std::int64_t>(4096 / body_.size_of(Role::inner), 2));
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
