#include <algorithm>
#include <cstdlib>
#include <map>
#include <utility>

#include "tensor/schedule/arrangement.hpp"
#include "tensor/schedule/tiling.hpp"

namespace lanewise::detail::tensor {
namespace {

/// Of all the elements of one thread. It bounds registers, and the time to compile.
constexpr double most_work = 1600;
/// A thread at the end of a row takes its elements one by one, which only a long row can afford.
constexpr std::int64_t long_row = 2048;
constexpr double worth_another_launch = 1 << 24;

class PointwiseTiler {
 public:
  PointwiseTiler(Body body, const std::vector<ArrayInfo>& arrays, const Machine& machine)
      : tiled_{std::move(body)}, arrays_(arrays), machine_(machine) {
    tiled_.tiling.is_gpu = machine.is_gpu();
    axes_ = arrange(body_, Axis::Role::kept, Affine(body_.places[body_.stores[0].place].index));
    tile_inner_axes(body_, arrays, machine);
  }

  /// Narrow elements fill the bus only in vectors. If long rows are stored off a vector's boundary,
  /// this takes their first few elements out of the kernel, and returns the body for those.
  std::optional<Body> cut_off_lead() {
    const int axis = axes_.back(), tile = widest_tile(body_, axis, machine_);
    const Affine& index = body_.places[body_.stores[0].place].index;
    const std::int64_t lead = -index.start & (tile - 1);
    if (tile < 8 || lead == 0 || index.by[axis] != 1 || size(axis) < long_row ||
        body_.elements() < worth_another_launch)
      return std::nullopt;
    Body rest = body_;
    rest.axes[axis].size -= lead;
    for (Place& place : rest.places) place.index.start += lead * place.index.by[axis];
    if (!is_aligned(rest, arrays_, axis, tile)) return std::nullopt;
    body_.axes[axis].size = lead;
    return std::exchange(body_, std::move(rest));
  }

  Tiled run() {
    if (const int axis = transposed_axis(); axis >= 0) {
      transpose(axis);
    } else if (machine_.is_gpu()) {
      give_to_threads();
    } else {
      give_to_lanes();
    }
    return std::move(tiled_);
  }

 private:
  std::int64_t size(int axis) const { return body_.axes[axis].size; }

  /// The first of the last axes that the first store walks as one, until they are `enough`.
  std::size_t first_joined(std::int64_t enough) const {
    std::size_t first = axes_.size() - 1;
    for (std::int64_t length = size(axes_.back());
         first > 0 && length < enough &&
         walks_as_one(body_, body_.places[body_.stores[0].place],
                      std::span(axes_).subspan(first - 1));)
      length *= size(axes_[--first]);
    return first;
  }

  void give_to_lanes() {
    // Rows shorter than a vector leave lanes idle.
    if (size(axes_.back()) < std::min(machine_.target.max_subgroup_size, 32))
      join_axes(body_, axes_, first_joined(1024));
    if (std::ssize(axes_) > max_rank) {
      std::vector<int> slowest(axes_.begin(), axes_.end() - (max_rank - 1));
      axes_.erase(axes_.begin(), axes_.end() - (max_rank - 1));
      join_axes(body_, slowest, 0);
      axes_.insert(axes_.begin(), slowest[0]);
    }
    for (const int axis : axes_) tiled_.counts.push_back(size(axis));
  }

  /// The axis, other than the last, along which a thread's elements would share the most work.
  int shared_axis() const {
    std::map<int, double> gains;
    std::multimap<int, int> earlier;
    for (const Access& access : body_.accesses()) {
      if (access.step < 0) continue;
      const auto [first, last] = earlier.equal_range(access.array);
      for (auto other = first; other != last; ++other) {
        const std::optional<Affine> shift =
            shift_between(body_.places[other->second], body_.places[access.place]);
        for (const int axis : axes_)
          gains[axis] += shift && shift->by[axis] != 0 ? work_of_a_load : 0;
        if (shift) break;
      }
      earlier.emplace(access.array, access.place);
    }
    int best = -1;
    for (const int axis : std::span(axes_).first(axes_.size() - 1)) {
      const double repeated = body_.work(only(axes_.back()), only(axis));
      gains[axis] +=
          repeated > body_.work() / 3 && body_.work() > 8 * work_of_a_byte ? repeated : 0;
      if (gains[axis] > 0 && size(axis) >= 16 && (best < 0 || gains[axis] >= gains[best]))
        best = axis;
    }
    return size(axes_.back()) >= 16 ? best : -1;
  }

  bool try_tile(Body& body, int number, int tile) const {
    Axis& axis = body.axes[number];
    if (tile == 1 || (axis.size % tile != 0 && axis.size < long_row) ||
        !is_aligned(body, arrays_, number, tile))
      return false;
    axis.tile = tile;
    if (!axis.digits.empty() && body.axes[axis.digits.back()].size % tile == 0)
      body.axes[axis.digits.back()].tile = tile;
    return true;
  }

  void give_to_threads() {
    const int lanes = machine_.target.default_group_lanes;
    if (!body_.is_small()) {
      double work = body_.work();
      for (const int axis : body_.axes_in(Axis::Role::inner))
        work += (body_.axes[axis].tile - 1) * body_.work(only(axis));
      const int most = power_within(most_work / work, 16);
      const int widest = widest_tile(body_, axes_.back(), machine_);
      const int tile = std::min(widest, most);
      const int rows = shared_axis();
      if (!try_tile(body_, axes_.back(), tile) && rows < 0 && tile > 1 && axes_.size() > 1) {
        Body joined = body_;
        std::vector<int> axes = axes_;
        join_axes(joined, axes, first_joined(std::int64_t{1} << 62));
        if (try_tile(joined, axes.back(), tile)) {
          body_ = std::move(joined);
          axes_ = std::move(axes);
        }
      }
      const int width = body_.axes[axes_.back()].tile;
      // A few groups for each multiprocessor come before long threads.
      const double spare = body_.elements() / width / (16.0 * machine_.target.resident_groups);
      if (rows >= 0) {
        body_.axes[rows].tile = power_within(spare, std::min(width == 1 ? 8 : 4, most / width));
      } else if (width == 1 && body_.stores.size() < 4) {
        tiled_.tiling.repeats = power_within(spare, std::min(std::max(widest, 4), most));
      }
    }
    std::int64_t tiles = 1;
    for (const int axis : axes_) tiles *= body_.axes[axis].tiles();
    tiled_.tiling.style = Style::threads;
    tiled_.group = lanes;
    tiled_.counts = divide_up(tiles, std::int64_t{lanes} * tiled_.tiling.repeats);
  }

  /// The loads that every element needs.
  std::vector<bool> certain_steps() const {
    std::vector<bool> is_certain(body_.steps.size());
    for (const Store& store : body_.stores) is_certain[store.value] = true;
    for (int k = static_cast<int>(body_.steps.size()) - 1; k >= 0; --k) {
      const Step& step = body_.steps[k];
      if (!is_certain[k] || step.kind == StepKind::choose ||
          (step.kind == StepKind::reduce && step.axis != Step::listed))
        continue;
      for (const int operand : step.operands) is_certain[operand] = true;
    }
    return is_certain;
  }

  /// The axis, other than the last, along which a load is contiguous; or -1.
  int transposed_axis(const Access& access) const {
    constexpr std::int64_t worth_a_square = 16;
    const Place& place = body_.places[access.place];
    if (std::abs(place.index.by[axes_.back()]) <= 1 || size(axes_.back()) < worth_a_square ||
        place.picked.rank() != 0 || access.bytes / access.element_bytes < body_.elements() / 4)
      return -1;
    const auto found = std::ranges::find_if(axes_, [&](int axis) {
      return std::abs(place.index.by[axis]) == 1 && size(axis) >= worth_a_square;
    });
    return found != axes_.end() ? *found : -1;
  }

  int transposed_axis() const {
    const std::vector<bool> is_certain = certain_steps();
    for (const Access& access : body_.accesses()) {
      if (access.step >= 0 && is_certain[access.step] && transposed_axis(access) >= 0)
        return transposed_axis(access);
    }
    return -1;
  }

  void transpose(int axis) {
    Transposition& transposition = tiled_.tiling.transposition;
    const std::int64_t room = std::min<std::int64_t>(machine_.shared_bytes, 40 << 10);
    const std::vector<bool> is_certain = certain_steps();
    const int last = axes_.back();
    int width = machine_.is_gpu() ? std::min(widest_tile(body_, last, machine_),
                                             widest_tile(body_, axis, machine_))
                                  : 1;
    std::int64_t bytes = 0;  // For each cell; some devices keep a word for a narrow type.
    for (const Access& access : body_.accesses()) {
      const int cell = std::max(access.element_bytes, 4);
      if (access.step < 0 || !is_certain[access.step]) continue;
      const bool is_transposed =
          transposed_axis(access) == axis && (bytes + cell) * 32 * 34 <= room;
      (is_transposed ? transposition.loads : transposition.straight_loads).push_back(access.step);
      bytes += is_transposed ? cell : 0;
    }
    const auto suits = [&](const Access& access) {
      const Affine& index = body_.places[access.place].index;
      const int along = std::ranges::count(transposition.loads, access.step) != 0 ? axis : last;
      std::int64_t others = index.start;
      for (int k = 0; k < max_axes; ++k) others |= k != along ? index.by[k] : 0;
      return index.by[along] == 0 ||
             (index.by[along] == 1 && others % width == 0 && arrays_[access.array].is_aligned);
    };
    if (!std::ranges::all_of(body_.accesses(), suits)) width = 1;
    // Each thread has a copy of the body for each of its elements.
    if (bytes * 64 * 66 > room || (machine_.is_gpu() && body_.work() > 24)) transposition.side = 32;
    transposition.width = width;
    transposition.across = transposition.side / width;
    // Without wide accesses, more threads share the square, and each needs fewer addresses.
    const int lanes =
        power_within(machine_.group_lanes, width == 1 && body_.work() <= 100 ? 1024 : 256);
    transposition.down = std::min(lanes / transposition.across, transposition.side);
    if (!machine_.is_gpu()) {
      transposition.across = machine_.target.max_subgroup_size;
      transposition.down = 1;
      // Longer runs of each row let the prefetcher work.
      while (transposition.side < 224 &&
             bytes * (transposition.side + 32) * (transposition.side + 34) <= machine_.shared_bytes)
        transposition.side += 32;
    }
    std::erase(axes_, axis);
    axes_.pop_back();
    tiled_.tiling.outer = std::exchange(axes_, {axis, last});
    tiled_.tiling.style = Style::transposed;
    tiled_.group = {1, transposition.down, transposition.across};
    tiled_.counts = {body_.size_of(Axis::Role::kept) / size(axis) / size(last),
                     divide_up(size(axis), transposition.side),
                     divide_up(size(last), transposition.side)};
  }

  Tiled tiled_;
  Body& body_ = tiled_.body;
  std::vector<int>& axes_ = tiled_.tiling.inner;
  const std::vector<ArrayInfo>& arrays_;
  const Machine& machine_;
};

}  // namespace

void tile_pointwise(Body body, bool is_write, const std::vector<ArrayInfo>& arrays,
                    const Machine& machine, std::vector<Tiled>& kernels) {
  PointwiseTiler tiler(std::move(body), arrays, machine);
  if (std::optional<Body> lead = is_write ? tiler.cut_off_lead() : std::nullopt)
    kernels.push_back(PointwiseTiler(*std::move(lead), arrays, machine).run());
  kernels.push_back(tiler.run());
}

}  // namespace lanewise::detail::tensor
