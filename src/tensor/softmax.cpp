// Softmax. On a GPU a group takes a row: in one pass if its registers hold it, and else in two.
// Elsewhere it is two reductions and a division.
#include <algorithm>
#include <bit>
#include <limits>

#include "lanewise/tensor/elementwise.hpp"
#include "lanewise/tensor/reductions.hpp"
#include "tensor/combiner.hpp"
#include "tensor/job.hpp"
#include "tensor/space.hpp"

namespace lanewise {
namespace {

using namespace detail;
using namespace detail::tensor;
using ir::Expr;

struct RowSchedule {
  int team, teams, width, unroll;
  bool exact;  // The team's elements are exactly the row.
};

void emit_softmax(ir::Builder& out, const Space& space, const RowSchedule& schedule) {
  out.program().rank = 2;
  out.program().group = {schedule.teams, schedule.team};
  space.declare(out);
  const int last = space.rank() - 1;
  const DType type = space.index_type();
  Expr rows = out.constant(type, 1);
  for (int axis = 0; axis < last; ++axis) rows = rows * space.extent(out, axis);
  // Threads past the end repeat the last row or vector, and store nothing.
  const Expr row = out.query(Op::index, type, 0);
  const std::vector<ir::Value> outer = space.unflatten(out, min(row, rows - 1), last);
  const Expr member = out.query(Op::local_index, int32, 1).cast(type);
  const Expr vectors = space.extent(out, last) / schedule.width;
  const auto exists = [&](int vector) {
    return schedule.exact ? out.boolean(true) : member + vector * schedule.team < vectors;
  };
  const auto at = [&](int element) {
    const Expr vector = member + element / schedule.width * schedule.team;
    std::vector<ir::Value> position = outer;
    position.push_back((schedule.exact ? vector : min(vector, vectors - 1)) * schedule.width +
                       element % schedule.width);
    return position;
  };
  const auto over_row = [&](Reduction kind, const std::vector<State>& states) {
    return combine_across(out, combiner_of(kind), combine_all(kind, states), {schedule.team, 1},
                          known_subgroup_size(space.device()))[0];
  };

  std::vector<State> values(static_cast<std::size_t>(schedule.unroll) * schedule.width);
  for (int k = 0; k < std::ssize(values); ++k) values[k] = {space.evaluate(out, at(k))};
  const Expr largest = over_row(Reduction::max, values);
  for (int k = 0; k < std::ssize(values); ++k) {
    const Expr power = out.apply(Op::exp, {values[k][0] - largest});
    values[k] = {out.select(exists(k / schedule.width), power, power.like(0))};
  }
  const Expr total = over_row(Reduction::sum, values);
  const Expr scale = total.like(1) / total;
  for (int vector = 0; vector < schedule.unroll; ++vector) {
    out.if_((row < rows) & exists(vector), [&] {
      for (int k = vector * schedule.width; k < (vector + 1) * schedule.width; ++k) {
        emit_store(out, space.target_parameter(), at(k),
                   (values[k][0] * scale).cast(space.targets[0].element->fields[0].type));
      }
    });
  }
}

/// Each thread keeps the largest value so far, and its sum of powers relative to that. The second
/// pass goes backwards, and so finds the end of the row still in the cache.
void emit_long_softmax(ir::Builder& out, const Space& space, const RowSchedule& schedule) {
  out.program().rank = 2;
  out.program().group = {1, schedule.team};
  space.declare(out);
  const int last = space.rank() - 1;
  const DType type = space.index_type();
  const std::vector<ir::Value> outer =
      space.unflatten(out, out.query(Op::group_index, type, 0), last);
  const Expr member = out.query(Op::local_index, int32, 1).cast(type);
  const Expr vectors = space.extent(out, last) / schedule.width;
  const int count = schedule.unroll * schedule.width;
  const auto vector_of = [&](Expr round, int k) {
    return (round * schedule.unroll + k / schedule.width) * schedule.team + member;
  };
  const auto at = [&](Expr round, int k) {
    std::vector<ir::Value> position = outer;
    position.push_back(min(vector_of(round, k), vectors - 1) * schedule.width + k % schedule.width);
    return position;
  };
  const auto load = [&](Expr round) {
    std::vector<State> values(count);
    for (int k = 0; k < count; ++k) values[k] = {space.evaluate(out, at(round, k))};
    return values;
  };
  const auto power = [&](Expr exponent) { return out.apply(Op::exp, {exponent}); };
  const auto over_row = [&](Reduction kind, Expr value) {
    return combine_across(out, combiner_of(kind), {value}, {schedule.team, 1},
                          known_subgroup_size(space.device()))[0];
  };

  // Finite, so that a run of -infinity gives powers of 0 and not NaN.
  const Expr lowest = out.constant(space.fused.type(), space.fused.type() == float64
                                                           ? std::numeric_limits<double>::lowest()
                                                           : std::numeric_limits<float>::lowest());
  const Expr own_largest = out.variable(lowest);
  const Expr own_total = out.variable(lowest.like(0));
  const Expr rounds = (vectors - 1) / (schedule.unroll * schedule.team) + 1;
  out.for_(rounds.like(0), rounds, [&](Expr round) {
    std::vector<State> values = load(round);
    const Expr before = out.get(own_largest);
    const Expr largest = max(before, combine_all(Reduction::max, values)[0]);
    for (int k = 0; k < count; ++k)
      values[k] = {
          out.select(vector_of(round, k) < vectors, power(values[k][0] - largest), lowest.like(0))};
    out.set(own_total,
            out.get(own_total) * power(before - largest) + combine_all(Reduction::sum, values)[0]);
    out.set(own_largest, largest);
  });
  const Expr largest = over_row(Reduction::max, out.get(own_largest));
  const Expr total =
      over_row(Reduction::sum, out.get(own_total) * power(out.get(own_largest) - largest));
  const Expr scale = total.like(1) / total;
  out.for_(rounds.like(0), rounds, [&](Expr step) {
    const Expr round = rounds - step - 1;
    const std::vector<State> values = load(round);
    for (int first = 0; first < count; first += schedule.width) {
      out.if_(vector_of(round, first) < vectors, [&] {
        for (int k = first; k < first + schedule.width; ++k) {
          emit_store(out, space.target_parameter(), at(round, k),
                     (power(values[k][0] - largest) * scale)
                         .cast(space.targets[0].element->fields[0].type));
        }
      });
    }
  });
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
  const std::string key =
      space.key() + key_of(is_long, schedule.team, schedule.teams, schedule.width, schedule.unroll,
                           schedule.exact, known_subgroup_size(device));
  const auto kernel = library_kernel(key, "softmax", [&](ir::Builder& out) {
    (is_long ? emit_long_softmax : emit_softmax)(out, space, schedule);
  });
  space.launch(*kernel, {{(x.size() / x.shape()[last] - 1) / schedule.teams + 1, 1}, true});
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
