// A pass cuts one axis into chunks, and reduces each. Passes repeat on their own results until one
// value is left. No value goes through more than a few additions in a row, so the error grows with
// the logarithm of the size; and the order is fixed, so results repeat.
#include "tensor/reduction_kernels.hpp"

#include <algorithm>
#include <bit>

#include "tensor/job.hpp"
#include "tensor/space.hpp"

namespace lanewise::detail::tensor {
namespace {

using ir::Expr;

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

Schedule choose_schedule(const Space& space, Reduction kind, bool along_rows) {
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
    // lane each.
    const int vector = known_subgroup_size(space.device());
    schedule.team = is_gpu            ? power_to_cover(divide_up(steps, most_unroll), group)
                    : steps >= vector ? vector
                                      : 1;
    schedule.teams = is_gpu || schedule.team < vector ? group / schedule.team : 1;
    // A choice among the elements rounds nothing, so its chunks can be longer.
    if (!is_gpu && schedule.team == vector && kind >= Reduction::min) schedule.rounds = 64;
  } else {
    schedule.teams = power_to_cover(space.shape()[last] / schedule.width, is_gpu ? 32 : group);
    if (is_gpu) schedule.team = power_to_cover(steps / most_unroll, group / schedule.teams);
    if (is_gpu) schedule.teams = group / schedule.team;
    // Unaligned rows share sectors between neighbouring groups, which short chunks keep in step.
    if (!is_gpu || schedule.width == 1) schedule.rounds = is_gpu ? 4 : 2;
  }
  schedule.unroll = power_to_cover((steps - 1) / schedule.team + 1, most_unroll);
  if (is_gpu && schedule.chunks(size) > 1 && space.shape().size() <= 1 << 21 &&
      space.fused.steps.size() <= 12) {
    const Schedule stretched = stretch(space, schedule, steps);
    const std::int64_t per_group = size * (along_rows ? 1 : stretched.teams * stretched.width);
    if (stretched.chunks(size) == 1 && per_group <= 150'000) return stretched;
  }
  return schedule;
}

class PassKernel {
 public:
  /// `positions` is the input that holds the positions found by earlier passes, or -1.
  PassKernel(ir::Builder& builder, const Space& space, Reduction kind, const Schedule& schedule,
             int positions)
      : out_(builder),
        space_(space),
        kind_(kind),
        schedule_(schedule),
        positions_(positions),
        axis_(space.rank() - (schedule.along_rows ? 1 : 2)) {
    out_.program().rank = 3;
    out_.program().group = schedule.along_rows ? Shape{schedule.teams, 1, schedule.team}
                                               : Shape{1, schedule.team, schedule.teams};
    space.declare(out_);
    const DType type = space.index_type();
    const Expr flat = out_.query(Op::index, type, 0);
    Expr count = flat.like(1);
    for (int axis = 0; axis < axis_; ++axis) count = count * space.extent(out_, axis);
    outer_ = space.unflatten(out_, flat, axis_);
    member_ = out_.query(Op::local_index, int32, schedule.along_rows ? 2 : 1).cast(type);
    column_ = out_.query(Op::index, type, 2) * schedule.width;
    const Expr chunk = out_.query(Op::group_index, type, 1);
    const Expr has_work =
        schedule.along_rows ? flat < count : column_ < space.extent(out_, axis_ + 1);

    identity_ = identity_state(out_, kind, space.fused.type(), type);
    totals_.resize(schedule.along_rows ? 1 : schedule.width);
    for (State& total : totals_) {
      for (const Expr part : identity_) total.push_back(out_.variable(part));
    }
    out_.if_(has_work, [&] { accumulate(chunk * (schedule.round_size() * schedule.rounds)); });
    std::vector<State> results;
    results.reserve(totals_.size());
    for (const State& total : totals_) {
      results.push_back(combine_across(out_, kind, current(total),
                                       {schedule.team, schedule.along_rows ? 1 : schedule.teams},
                                       known_subgroup_size(space.device())));
    }
    out_.if_(has_work & (member_ == 0), [&] {
      for (int k = 0; k < std::ssize(results); ++k) store(at(chunk, k), results[k]);
    });
  }

 private:
  State current(State variables) {
    for (Expr& part : variables) part = out_.get(part);
    return variables;
  }

  Position at(Expr along, int result) const {
    Position position = outer_;
    position.push_back(along);
    if (!schedule_.along_rows) position.push_back(column_ + result);
    return position;
  }

  /// The last pass stores only the last part of its state.
  void store(const Position& position, const State& state) {
    const std::size_t skipped = state.size() - space_.targets.size();
    for (std::size_t k = 0; k < space_.targets.size(); ++k) {
      emit_store(out_, space_.target_parameter(static_cast<int>(k)), position,
                 state[skipped + k].cast(space_.targets[k].element->fields[0].type));
    }
  }

  void accumulate(Expr begin) {
    const int round_size = schedule_.round_size();
    const Expr left =
        min(space_.extent(out_, axis_) - begin, begin.like(round_size * schedule_.rounds));
    const Expr whole_rounds = left / round_size;
    out_.for_(begin.like(0), whole_rounds,
              [&](Expr round) { take_round(begin + round * round_size, nullptr); });
    const Expr rest = left % round_size;
    const Expr start = begin + whole_rounds * round_size;
    out_.if_(rest != 0, [&] {
      space_.is_on_gpu() || !schedule_.along_rows ? take_round(start, &rest)
                                                  : take_vectors(start, rest);
    });
  }

  State element(Expr along, int result) {
    const Position position = at(along, result);
    State state{space_.evaluate(out_, position)};
    if (finds_position(kind_))
      state.push_back(positions_ >= 0 ? space_.read(out_, positions_, position).cast(along.type())
                                      : along);
    return state;
  }

  void add_to(const State& total, const State& state) {
    const State next = combine(kind_, current(total), state);
    for (std::size_t part = 0; part < total.size(); ++part) out_.set(total[part], next[part]);
  }

  /// A processor masks the last vector of a row, where a clamped position would need a gather.
  void take_vectors(Expr begin, Expr size) {
    State rest;
    for (const Expr part : identity_) rest.push_back(out_.variable(part));
    out_.for_(size.like(0), (size + (schedule_.team - 1)) / schedule_.team, [&](Expr vector) {
      const Expr place = vector * schedule_.team + member_;
      out_.if_(place < size, [&] { add_to(rest, element(begin + place, 0)); });
    });
    add_to(totals_[0], current(rest));
  }

  /// In a round that is cut short, a thread without an element reads the last one and ignores it:
  /// branches would keep the loads from overlapping.
  void take_round(Expr begin, const Expr* size) {
    const int adjacent = schedule_.along_rows ? schedule_.width : 1;
    for (int result = 0; result < std::ssize(totals_); ++result) {
      std::vector<State> states;
      for (int vector = 0; vector < schedule_.unroll; ++vector) {
        const Expr wanted = member_ + vector * schedule_.team;
        const Expr taken = size != nullptr ? min(wanted, *size / adjacent - 1) : wanted;
        for (int k = 0; k < adjacent; ++k) {
          State state = element(begin + taken * adjacent + k, result);
          for (std::size_t part = 0; size != nullptr && part < state.size(); ++part)
            state[part] = out_.select(wanted == taken, state[part], identity_[part]);
          states.push_back(state);
        }
      }
      add_to(totals_[result], combine_all(kind_, states));
    }
  }

  ir::Builder& out_;
  const Space& space_;
  Reduction kind_;
  const Schedule& schedule_;
  int positions_;
  int axis_;
  Position outer_;
  Expr member_, column_;
  State identity_;
  std::vector<State> totals_;  // Variables.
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

}  // namespace

void run_reduction(Reduction kind, Fused fused, const ArrayRef& target) {
  Space space(std::move(fused), {target});
  // Positions keep the width of the first pass, whose axis is the longest.
  const DType position_type = space.index_type();
  for (int positions = -1;; positions = finds_position(kind) ? 1 : -1) {
    const bool along_rows = arrange_axes(space);
    const Schedule schedule = choose_schedule(space, kind, along_rows);
    const int axis = space.rank() - (along_rows ? 1 : 2);
    Shape reduced = space.shape();
    reduced[axis] = schedule.chunks(reduced[axis]);
    ArrayRef destination = space.targets[0];
    destination.layout.shape = reduced;
    const bool is_last =
        reduced[axis] == 1 && std::ranges::count(destination.layout.strides, 0) == 1;
    space.targets = {
        is_last ? destination
                : allocate_array(space.device(), scalar_element(space.fused.type()), reduced)};
    if (!is_last && finds_position(kind))
      space.targets.push_back(
          allocate_array(space.device(), scalar_element(position_type), reduced));
    space.wide = position_type == int64 && finds_position(kind);

    const std::string key =
        space.key() + key_of(kind, along_rows, space.is_on_gpu(), schedule.team, schedule.teams,
                             schedule.width, schedule.unroll, schedule.rounds, positions,
                             known_subgroup_size(space.device()));
    const auto kernel = library_kernel(key, "reduction", [&](ir::Builder& out) {
      PassKernel(out, space, kind, schedule, positions);
    });
    const std::int64_t columns = along_rows ? 1 : reduced[axis + 1];
    const std::int64_t outer = reduced.size() / reduced[axis] / columns;
    const auto groups_for = [&](std::int64_t results) {
      return (results - 1) / schedule.teams + 1;
    };
    space.launch(*kernel,
                 {along_rows ? Shape{groups_for(outer), reduced[axis], 1}
                             : Shape{outer, reduced[axis], groups_for(columns / schedule.width)},
                  true});
    if (is_last) return;

    Fused partial = fuse(space.targets[0]);
    if (finds_position(kind)) partial.arrays.push_back(space.targets[1]);
    space = Space(std::move(partial), {destination});
  }
}

}  // namespace lanewise::detail::tensor
