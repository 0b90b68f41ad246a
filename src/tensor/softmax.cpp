// Softmax. On a GPU a group takes a row: in one pass if its registers hold it, and else in two.
// Elsewhere it is two reductions and a division.
#include <algorithm>
#include <bit>
#include <limits>

#include "lanewise/tensor/elementwise.hpp"
#include "lanewise/tensor/reductions.hpp"
#include "tensor/combiner.hpp"
#include "tensor/space.hpp"

namespace lanewise {
namespace {

using namespace detail;
using namespace detail::tensor;

struct RowSchedule {
  int team, teams, width, unroll;
  bool exact;  // The team's elements are exactly the row.
  int subgroup_size;
};

void emit_softmax(const KernelSpace& space, const RowSchedule& schedule) {
  const AnyLanes& launch = space.launch;
  const int last = space.rank() - 1;
  const DType type = launch.index_type();
  Value rows = cast(1, type);
  for (int axis = 0; axis < last; ++axis) rows *= space.extents[axis];
  // Threads past the end repeat the last row or vector, and store nothing.
  const Value row = launch.index(0);
  const Position outer = space.unflatten(min(row, rows - 1), last);
  const Value member = cast(launch.local_index(1), type);
  const Value vectors = space.extents[last] / schedule.width;
  const auto exists = [&](int vector) {
    return schedule.exact ? Value(bool_, true) : member + vector * schedule.team < vectors;
  };
  const auto at = [&](int element) {
    const Value vector = member + element / schedule.width * schedule.team;
    Position position = outer;
    position.push_back((schedule.exact ? vector : min(vector, vectors - 1)) * schedule.width +
                       element % schedule.width);
    return position;
  };
  const auto over_row = [&](Reduction kind, const std::vector<State>& states) {
    return combine_across(combiner_of(kind), combine_all(kind, states), {schedule.team, 1},
                          schedule.subgroup_size)[0];
  };

  std::vector<State> values(static_cast<std::size_t>(schedule.unroll) * schedule.width);
  for (int k = 0; k < std::ssize(values); ++k) values[k] = {space.evaluate(at(k))};
  const Value largest = over_row(Reduction::max, values);
  for (int k = 0; k < std::ssize(values); ++k) {
    const Value power = exp(values[k][0] - largest);
    values[k] = {select(exists(k / schedule.width), power, power.like(0))};
  }
  const Value total = over_row(Reduction::sum, values);
  const Value scale = total.like(1) / total;
  for (int vector = 0; vector < schedule.unroll; ++vector) {
    if_((row < rows) & exists(vector), [&] {
      for (int k = vector * schedule.width; k < (vector + 1) * schedule.width; ++k) {
        space.targets[0][at(k)] = cast(values[k][0] * scale, space.targets[0].dtype());
      }
    });
  }
}

/// Each thread keeps the largest value so far, and its sum of powers relative to that. The second
/// pass goes backwards, and so finds the end of the row still in the cache.
void emit_long_softmax(const KernelSpace& space, const RowSchedule& schedule) {
  const AnyLanes& launch = space.launch;
  const int last = space.rank() - 1;
  const DType type = launch.index_type();
  const Position outer = space.unflatten(launch.group_index(0), last);
  const Value member = cast(launch.local_index(1), type);
  const Value vectors = space.extents[last] / schedule.width;
  const int count = schedule.unroll * schedule.width;
  const auto vector_of = [&](const Value& round, int k) {
    return (round * schedule.unroll + k / schedule.width) * schedule.team + member;
  };
  const auto at = [&](const Value& round, int k) {
    Position position = outer;
    position.push_back(min(vector_of(round, k), vectors - 1) * schedule.width + k % schedule.width);
    return position;
  };
  const auto load = [&](const Value& round) {
    std::vector<State> values(count);
    for (int k = 0; k < count; ++k) values[k] = {space.evaluate(at(round, k))};
    return values;
  };
  const auto power = [&](const Value& exponent) { return exp(exponent); };
  const auto over_row = [&](Reduction kind, const Value& value) {
    return combine_across(combiner_of(kind), {value}, {schedule.team, 1},
                          schedule.subgroup_size)[0];
  };

  // Finite, so that a run of -infinity gives powers of 0 and not NaN.
  const Value lowest = cast(space.type() == float64 ? std::numeric_limits<double>::lowest()
                                                    : std::numeric_limits<float>::lowest(),
                            space.type());
  Value own_largest = lowest;
  Value own_total = lowest.like(0);
  const Value rounds = (vectors - 1) / (schedule.unroll * schedule.team) + 1;
  for (const Value& round : range(rounds)) {
    std::vector<State> values = load(round);
    const Value before = own_largest;
    const Value largest = max(before, combine_all(Reduction::max, values)[0]);
    for (int k = 0; k < count; ++k)
      values[k] = {
          select(vector_of(round, k) < vectors, power(values[k][0] - largest), lowest.like(0))};
    own_total = own_total * power(before - largest) + combine_all(Reduction::sum, values)[0];
    own_largest = largest;
  }
  const Value largest = over_row(Reduction::max, own_largest);
  const Value total = over_row(Reduction::sum, own_total * power(own_largest - largest));
  const Value scale = total.like(1) / total;
  for (const Value& step : range(rounds)) {
    const Value round = rounds - step - 1;
    const std::vector<State> values = load(round);
    for (int first = 0; first < count; first += schedule.width) {
      if_(vector_of(round, first) < vectors, [&] {
        for (int k = first; k < first + schedule.width; ++k) {
          space.targets[0][at(round, k)] =
              cast(power(values[k][0] - largest) * scale, space.targets[0].dtype());
        }
      });
    }
  }
}

constexpr int most_per_thread = 32;

/// Along the last axis, with groups of at most `lanes`.
Tensor softmax_by_groups(const Tensor& x, DType result_type, int lanes) {
  DeviceState& device = x.device().state();
  const auto lock = lock_tensors(device);
  const ArrayRef result = allocate_array(device, scalar_element(result_type), x.shape());
  Space space(fuse(x, promote(result_type, float32)), {result});
  const int last = space.rank() - 1;
  std::vector<const ArrayRef*> arrays = space.inputs();
  arrays.push_back(space.targets.data());
  RowSchedule schedule{};
  schedule.width = space.vector_width(last, arrays);
  const auto vectors = static_cast<int>(x.shape()[last] / schedule.width);
  const auto threads_for = [&](int elements) {
    return static_cast<int>(
        std::bit_ceil(static_cast<unsigned>((vectors * schedule.width - 1) / elements + 1)));
  };
  schedule.team = std::max(std::min(threads_for(16), 256), threads_for(most_per_thread));
  const bool is_long = schedule.team > lanes;
  schedule.team = std::min(schedule.team, lanes);
  schedule.teams = std::max(std::min(lanes, 256) / schedule.team, 1);
  schedule.unroll = is_long ? std::max(8 / schedule.width, 1) : (vectors - 1) / schedule.team + 1;
  schedule.exact = schedule.unroll * schedule.team == vectors;
  schedule.subgroup_size = known_subgroup_size(device);
  space.launch("softmax", {schedule.teams, schedule.team},
               {(x.size() / x.shape()[last] - 1) / schedule.teams + 1, 1},
               is_long ? emit_long_softmax : emit_softmax, fixed(schedule));
  return Storage::wrap(result);
}

}  // namespace

Tensor softmax(const Tensor& x, int axis) {
  axis = detail::resolve(axis, x.rank(), "softmax")[0];
  const DType type = promote(x.dtype(), is_float(x.dtype()) ? x.dtype() : float32);
  if (x.size() == 0) return astype(x, type);
  const DeviceState& device = x.device().state();
  const auto lanes = static_cast<int>(std::bit_floor(static_cast<unsigned>(
      std::min(device.info.limits.group_lanes, type == float64 ? 256 : 1024))));
  // A few very long rows would leave most of the device idle.
  const std::int64_t length = x.shape()[axis];
  const bool fills_device = x.size() / length >= device.backend->target.resident_groups / 16;
  if (axis == x.rank() - 1 && is_on_gpu(x) &&
      length <= (fills_device ? 1024 : 128) * std::int64_t{lanes})
    return softmax_by_groups(x, type, lanes);
  const Tensor wide = x.dtype() == promote(type, float32) ? x : astype(x, promote(type, float32));
  const Tensor powers = eval(exp(wide - max(wide, {.axis = axis, .keepdims = true})));
  return astype(powers / sum(powers, {.axis = axis, .keepdims = true}), type);
}

}  // namespace lanewise
