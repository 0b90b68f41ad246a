// A pass cuts one axis into chunks, and reduces each. Passes repeat on their own results until one
// value is left. No value goes through more than a few additions in a row, so the error grows with
// the logarithm of the size; and the order is fixed, so results repeat.
#include "tensor/reduction_kernels.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "tensor/space.hpp"

namespace lanewise::detail::tensor {
namespace {

struct Schedule {
  /// Along rows, the axis is the last, and a team's threads are neighbours. Down columns, it is the
  /// one before, and neighbouring threads have neighbouring results.
  bool along_rows = true;
  int team = 1;     // Threads that share a chunk.
  int teams = 1;    // Teams in a group.
  int width = 1;    // Adjacent elements of a thread, on the last axis.
  int unroll = 1;   // Vectors that a thread loads at once.
  int rounds = 16;  // How often it does so in a chunk.

  int round_size() const { return team * unroll * (along_rows ? width : 1); }
  std::int64_t chunks(std::int64_t size) const {
    return (size - 1) / (std::int64_t{round_size()} * rounds) + 1;
  }
};

/// For little data a second launch takes longer than the work. This schedule spreads an axis over
/// a large group, so that it may fit one chunk.
Schedule stretch(const Space& space, Schedule schedule, std::int64_t steps) {
  const int lanes =
      space.device().info.limits.group_lanes / (schedule.along_rows ? 1 : schedule.width);
  const int group = static_cast<int>(std::bit_floor(static_cast<unsigned>(std::min(lanes, 1024))));
  // A sector of each row is still read whole.
  schedule.teams =
      schedule.along_rows ? 1 : std::min(schedule.teams, std::max(8 / schedule.width, 2));
  schedule.rounds = 16;
  schedule.team =
      power_to_cover(divide_up(steps, schedule.unroll), std::max(group / schedule.teams, 1));
  if (schedule.width == 1 && schedule.chunks(steps) > 1) schedule.unroll *= 2;
  return schedule;
}

/// Whether a group's states fit its shared memory, where the teams combine them.
bool fits_shared_memory(const Space& space, const MethodPlan& method, const Schedule& schedule) {
  const int subgroup = std::min(known_subgroup_size(space.device()), schedule.team);
  const int lanes = schedule.team * schedule.teams;
  const int states = schedule.along_rows ? lanes / subgroup : lanes * schedule.width;
  return schedule.team == 1 || method.traits.plain ||
         std::cmp_less_equal(states * method.traits.parts * size_of(method.traits.type),
                             space.device().info.limits.shared_bytes);
}

Schedule choose_schedule(const Space& space, const MethodPlan& method, bool along_rows) {
  const int group = usual_group(Device(space.device()));
  const int last = space.rank() - 1;
  const std::int64_t size = space.shape()[along_rows ? last : last - 1];
  const bool is_gpu = space.is_on_gpu();
  Schedule schedule{.along_rows = along_rows, .width = space.vector_width(last, space.inputs())};
  // Enough loads in flight to fill the bus, without many copies of a long expression.
  const int most_unroll =
      std::max((schedule.width == 1 ? 8 : 4) / (space.fused.steps.size() > 12 ? 4 : 1), 1);
  const std::int64_t steps = along_rows ? size / schedule.width : size;
  if (along_rows) {
    // On a processor a group is one vector, which streams through its chunk. Shorter rows get a
    // lane each, and so do more of them if combining lanes takes long.
    const int vector = known_subgroup_size(space.device());
    const int shortest = method.traits.plain ? vector : 4 * vector;
    schedule.team = is_gpu              ? power_to_cover(divide_up(steps, most_unroll), group)
                    : steps >= shortest ? vector
                                        : 1;
    schedule.teams = is_gpu || schedule.team < vector ? group / schedule.team : 1;
    // A choice among the elements rounds nothing, so its chunks can be longer.
    if (!is_gpu && schedule.team == vector && method.traits.plain >= Reduction::min)
      schedule.rounds = 64;
  } else {
    schedule.teams = power_to_cover(space.shape()[last] / schedule.width, is_gpu ? 32 : group);
    if (is_gpu) schedule.team = power_to_cover(steps / most_unroll, group / schedule.teams);
    if (is_gpu) schedule.teams = group / schedule.team;
    // Unaligned rows share sectors between neighbouring groups, which short chunks keep in step.
    if (!is_gpu || schedule.width == 1) schedule.rounds = is_gpu ? 4 : 2;
    while (schedule.width > 1 && !fits_shared_memory(space, method, schedule)) schedule.width /= 2;
  }
  schedule.unroll = power_to_cover((steps - 1) / schedule.team + 1, most_unroll);
  if (is_gpu && schedule.chunks(size) > 1 && space.shape().size() <= 1 << 21 &&
      space.fused.steps.size() <= 12) {
    const Schedule stretched = stretch(space, schedule, steps);
    const std::int64_t per_group = size * (along_rows ? 1 : stretched.teams * stretched.width);
    if (stretched.chunks(size) == 1 && per_group <= 150'000 &&
        fits_shared_memory(space, method, stretched))
      return stretched;
  }
  return schedule;
}

/// What a pass reads and writes: elements and results, or the parts of states.
struct Ends {
  bool reads_states, writes_states;
};

struct PassForm {
  MethodTraits traits;
  Schedule schedule;
  Ends ends;
  bool is_on_gpu;
  int subgroup_size;
};

class PassKernel {
 public:
  static void record(const KernelSpace& space, const PassForm& form,
                     const std::vector<Value>& settings) {
    const std::unique_ptr<Method> method =
        form.traits.make({form.traits, space.launch.index_type(), settings});
    PassKernel(space, *method, form);
  }

 private:
  PassKernel(const KernelSpace& space, const Method& method, const PassForm& form)
      : space_(space),
        method_(method),
        schedule_(form.schedule),
        ends_(form.ends),
        is_on_gpu_(form.is_on_gpu),
        axis_(space.rank() - (form.schedule.along_rows ? 1 : 2)) {
    const AnyLanes& launch = space.launch;
    const Schedule& schedule = form.schedule;
    const Value flat = launch.index(0);
    Value count = flat.like(1);
    for (int axis = 0; axis < axis_; ++axis) count *= space.extents[axis];
    outer_ = space.unflatten(flat, axis_);
    member_ = cast(launch.local_index(schedule.along_rows ? 2 : 1), launch.index_type());
    column_ = launch.index(2) * schedule.width;
    const Value chunk = launch.group_index(1);
    const Value has_work = schedule.along_rows ? flat < count : column_ < space.extents[axis_ + 1];

    identity_ = method.identity();
    for (int k = 0; k < (schedule.along_rows ? 1 : schedule.width); ++k)
      totals_.emplace_back(identity_);
    if_(has_work, [&] { accumulate(chunk * (schedule.round_size() * schedule.rounds)); });
    std::vector<State> results;
    results.reserve(totals_.size());
    const Pool team({schedule.team, schedule.along_rows ? 1 : schedule.teams}, form.subgroup_size);
    for (const Running& total : totals_)
      results.push_back(team.size() == 1 ? total.get() : method.merge({total.get()}, team));
    if_(has_work & (member_ == 0), [&] {
      for (int k = 0; k < std::ssize(results); ++k) store(at(chunk, k), results[k]);
    });
  }

  Position at(const Value& along, int result) const {
    Position position = outer_;
    position.push_back(along);
    if (!schedule_.along_rows) position.push_back(column_ + result);
    return position;
  }

  void store(const Position& position, const State& state) {
    const State parts = ends_.writes_states ? state : State{method_.finish(state)};
    const bool as_words = ends_.writes_states && !method_.traits.plain;
    for (std::size_t k = 0; k < parts.size(); ++k) {
      space_.targets[k][position] =
          cast(as_words ? as_unsigned(parts[k]) : parts[k], space_.targets[k].dtype());
    }
  }

  void accumulate(const Value& begin) {
    const int round_size = schedule_.round_size();
    const Value left =
        min(space_.extents[axis_] - begin, begin.like(round_size * schedule_.rounds));
    const Value whole_rounds = left / round_size;
    for (const Value& round : range(whole_rounds)) take_round(begin + round * round_size, nullptr);
    const Value rest = left % round_size;
    const Value start = begin + whole_rounds * round_size;
    if_(rest != 0, [&] {
      is_on_gpu_ || !schedule_.along_rows ? take_round(start, &rest) : take_vectors(start, rest);
    });
  }

  /// A state that an earlier pass stored, or an element and its position.
  State load(const Value& along, int result) {
    const Position position = at(along, result);
    if (!ends_.reads_states) return {space_.evaluate(position), along};
    State words;
    for (int k = 0; k < method_.traits.parts; ++k) words.push_back(space_.read(k, position));
    return method_.restore(words);
  }

  /// Adds what was loaded to a total. `exists` is empty if all of it does.
  void add_to(Running& total, std::vector<State> loaded, const std::vector<Value>& exists) {
    std::vector<Element> elements;
    for (std::size_t k = 0; k < loaded.size(); ++k) {
      if (!ends_.reads_states) {
        elements.push_back(
            {loaded[k][0], loaded[k][1], exists.empty() ? std::nullopt : std::optional(exists[k])});
        continue;
      }
      for (std::size_t part = 0; !exists.empty() && part < identity_.size(); ++part)
        loaded[k][part] = select(exists[k], loaded[k][part], identity_[part]);
    }
    const State next =
        ends_.reads_states ? method_.merge(std::move(loaded), {}) : method_.take(elements);
    total.set(method_.combine(total.get(), next));
  }

  /// A processor masks the last vector of a row, where a clamped position would need a gather.
  void take_vectors(const Value& begin, const Value& size) {
    if (!method_.traits.plain) return take_vectors_at_once(begin, size);
    Running rest(identity_);
    for (const Value& vector : range((size + (schedule_.team - 1)) / schedule_.team)) {
      const Value place = vector * schedule_.team + member_;
      if_(place < size, [&] { add_to(rest, {load(begin + place, 0)}, {}); });
    }
    totals_[0].set(method_.combine(totals_[0].get(), rest.get()));
  }

  /// The same, where combining two states costs far more than taking an element.
  void take_vectors_at_once(const Value& begin, const Value& size) {
    std::vector<State> loaded;
    std::vector<Value> exists;
    for (int vector = 0; vector < schedule_.unroll; ++vector) {
      const Value place = member_ + vector * schedule_.team;
      Running item(ends_.reads_states ? identity_ : State{cast(0, space_.type()), place});
      exists.push_back(place < size);
      if_(exists.back(), [&] { item.set(load(begin + place, 0)); });
      loaded.push_back(item.get());
    }
    add_to(totals_[0], std::move(loaded), exists);
  }

  /// In a round that is cut short, a thread without an element reads the last one and ignores it:
  /// branches would keep the loads from overlapping.
  void take_round(const Value& begin, const Value* size) {
    const int adjacent = schedule_.along_rows ? schedule_.width : 1;
    for (int result = 0; result < std::ssize(totals_); ++result) {
      std::vector<State> loaded;
      std::vector<Value> exists;
      for (int vector = 0; vector < schedule_.unroll; ++vector) {
        const Value wanted = member_ + vector * schedule_.team;
        const Value taken = size != nullptr ? min(wanted, *size / adjacent - 1) : wanted;
        for (int k = 0; k < adjacent; ++k) {
          loaded.push_back(load(begin + taken * adjacent + k, result));
          if (size != nullptr) exists.push_back(wanted == taken);
        }
      }
      add_to(totals_[result], std::move(loaded), exists);
    }
  }

  const KernelSpace& space_;
  const Method& method_;
  const Schedule& schedule_;
  Ends ends_;
  bool is_on_gpu_;
  int axis_;
  Position outer_;
  Value member_, column_;
  State identity_;
  std::vector<Running> totals_;
};

/// The strides of the input that repeats least, which has the most bytes to read.
Shape dominant_strides(const Space& space) {
  const auto repeats = [](const ArrayRef& array) {
    return std::ranges::count(array.layout.strides, 0);
  };
  const auto found = std::ranges::min_element(space.fused.arrays, {}, repeats);
  return found != space.fused.arrays.end() ? found->layout.strides
                                           : Layout::contiguous(space.shape()).strides;
}

/// Puts the axis to reduce next in its place, and returns whether that is the last.
bool arrange_axes(Space& space) {
  space.sort_by(dominant_strides(space));
  space.merge_axes();
  const int last = space.rank() - 1;
  const auto reduced_size = [&](int axis) {
    return space.targets[0].layout.strides[axis] == 0 ? space.shape()[axis] : 0;
  };
  int longest = last;
  for (int axis = last - 1; axis >= 0; --axis) {
    if (reduced_size(axis) > reduced_size(longest)) longest = axis;
  }
  if (longest == last || reduced_size(last) >= 256) return true;
  space.move_last(longest);
  space.move_last(last - 1);
  return false;
}

/// With the parts on a new first axis. One allocation is one binding on WebGPU.
ArrayRef allocate_states(const MethodPlan& method, DeviceState& device, const Shape& shape) {
  Shape whole = method.traits.parts;
  for (const std::int64_t size : shape) whole.push_back(size);
  return allocate_array(device, scalar_element(method.traits.word()), whole);
}

/// A view for each position on the first axis.
std::vector<ArrayRef> parts_of(const ArrayRef& states) {
  std::vector<ArrayRef> parts(states.layout.shape[0], states);
  for (int k = 0; k < std::ssize(parts); ++k) {
    Layout& layout =
        parts[k].layout = {{}, {}, states.layout.offset + k * states.layout.strides[0]};
    for (int axis = 1; axis < states.layout.shape.rank(); ++axis) {
      layout.shape.push_back(states.layout.shape[axis]);
      layout.strides.push_back(states.layout.strides[axis]);
    }
  }
  return parts;
}

Fused fuse_parts(const std::vector<ArrayRef>& parts) {
  Fused fused = fuse(parts[0]);
  fused.arrays.insert(fused.arrays.end(), parts.begin() + 1, parts.end());
  return fused;
}

/// For the states between two passes.
std::vector<ArrayRef> allocate_parts(const MethodPlan& method, DeviceState& device,
                                     const Shape& shape, DType position_type) {
  if (method.traits.plain) {
    std::vector<ArrayRef> parts{allocate_array(device, scalar_element(method.traits.type), shape)};
    if (method.traits.parts == 2)
      parts.push_back(allocate_array(device, scalar_element(position_type), shape));
    return parts;
  }
  std::vector<ArrayRef> parts = parts_of(allocate_states(method, device, shape.size()));
  for (ArrayRef& part : parts) part.layout = Layout::contiguous(shape, part.layout.offset);
  return parts;
}

void run_passes(const MethodPlan& method, Space space, Ends ends) {
  // Positions keep the width of the first pass, whose axis is the longest.
  const DType position_type = space.index_type();
  const bool has_positions = method.traits.plain && finds_position(*method.traits.plain);
  for (;; ends.reads_states = true) {
    const bool along_rows = arrange_axes(space);
    const Schedule schedule = choose_schedule(space, method, along_rows);
    const int axis = space.rank() - (along_rows ? 1 : 2);
    Shape reduced = space.shape();
    reduced[axis] = schedule.chunks(reduced[axis]);
    for (ArrayRef& target : space.targets) target.layout.shape = reduced;
    const bool is_last =
        reduced[axis] == 1 && std::ranges::count(space.targets[0].layout.strides, 0) == 1;
    std::vector<ArrayRef> destinations;
    if (!is_last) {
      destinations = std::exchange(space.targets,
                                   allocate_parts(method, space.device(), reduced, position_type));
    }
    space.wide = position_type == int64 && has_positions;

    // A plain state of one part is both an element and a result, so all passes can share a kernel.
    const bool has_states = !method.traits.plain || has_positions;
    const Ends own{has_states && ends.reads_states, has_states && (ends.writes_states || !is_last)};
    const PassForm form{method.traits, schedule, own, space.is_on_gpu(),
                        known_subgroup_size(space.device())};
    const std::int64_t columns = along_rows ? 1 : reduced[axis + 1];
    const std::int64_t outer = reduced.size() / reduced[axis] / columns;
    const auto groups_for = [&](std::int64_t results) {
      return (results - 1) / schedule.teams + 1;
    };
    space.launch("reduction",
                 along_rows ? Shape{schedule.teams, 1, schedule.team}
                            : Shape{1, schedule.team, schedule.teams},
                 along_rows ? Shape{groups_for(outer), reduced[axis], 1}
                            : Shape{outer, reduced[axis], groups_for(columns / schedule.width)},
                 PassKernel::record, fixed(form), method.settings);
    if (is_last) return;
    space = Space(fuse_parts(space.targets), std::move(destinations));
  }
}

}  // namespace

void run_reduction(const MethodPlan& method, Fused fused, const ArrayRef& target) {
  run_passes(method, Space(std::move(fused), {target}), {false, false});
}

Tensor reduce_to_states(const MethodPlan& method, const Tensor& source, bool has_states) {
  DeviceState& device = source.device().state();
  const auto lock = lock_tensors(device);
  Fused fused =
      has_states ? fuse_parts(parts_of(source.evaluated())) : fuse(source, method.traits.type);
  const int axis = fused.shape.rank() - 2;
  Shape kept = fused.shape;
  kept[axis] = 1;
  const bool is_plain = method.traits.plain.has_value();
  const ArrayRef states = is_plain
                              ? allocate_array(device, scalar_element(method.traits.type), kept)
                              : allocate_states(method, device, kept);
  std::vector<ArrayRef> targets = is_plain ? std::vector{states} : parts_of(states);
  for (ArrayRef& target : targets) {
    target.layout.shape = fused.shape;
    target.layout.strides[axis] = 0;
  }
  run_passes(method, Space(std::move(fused), std::move(targets)), {has_states, true});
  return Storage::wrap(states)(ellipsis, 0, Slice{});
}

}  // namespace lanewise::detail::tensor
