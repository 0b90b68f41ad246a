// Gives the adjoint of a launch its arrays, and runs it.
#include <algorithm>
#include <numeric>

#include "core/report.hpp"
#include "derive/changes.hpp"
#include "gradient/launch_call.hpp"
#include "lanewise/tensor/creation.hpp"
#include "lanewise/tensor/elementwise.hpp"
#include "lanewise/tensor/manipulation.hpp"
#include "runtime/device/device_state.hpp"
#include "tensor/graph/counts.hpp"

namespace lanewise::detail::gradient {
namespace {

using derive::Passage;
using derive::Slot;
using tensor::divide_up;
using Sizes = std::vector<std::int64_t>;

/// A launch whose log would be larger is made in parts.
constexpr double most_log_bytes = 256 << 20;

class Pull {
 public:
  Pull(const LaunchCall& call, Backward& step)
      : call_(call), step_(step), changes_(call.parameters.size()) {}

  void run() {
    const AdjointKernels& kernels = choose_kernels();
    std::vector<bool> is_gathered(changes_.size());
    for (const AdjointKernels::Gather& gather : kernels.gathers)
      is_gathered[gather.parameter] = true;
    std::vector<int> apart;  // Those whose cotangents are not the tape's own.
    for (int k = 0; k < std::ssize(changes_); ++k) {
      if (prepare(k, kernels.passages[k], is_gathered[k])) apart.push_back(k);
    }
    for (const AdjointKernels::Gather& gather : kernels.gathers) launch_gather(gather);
    for (const AdjointKernels::Contraction& each : kernels.contractions) launch_contraction(each);
    if (kernels.adjoint) kernels.log.is_global ? launch_with_log(kernels) : launch_whole(kernels);
    for (const int k : apart) {
      const LaunchCall::Parameter& given = call_.parameters[k];
      Tensor values = std::move(changes_[k]);
      if (values.dtype() != given.type) values = astype(values, given.type);
      if (call_.derivatives->is_written(k)) {
        step_.in_place(given.port).assign(values);
      } else {
        step_.add(given.port, {std::move(values), Gaps::masked});
      }
    }
  }

 private:
  bool is_out(int k) const { return call_.program().arrays[k].role == Role::out; }

  const AdjointKernels& choose_kernels() {
    Ports active(changes_.size()), seeded(changes_.size());
    bool has_gaps = false;
    for (int k = 0; k < std::ssize(changes_); ++k) {
      const int port = call_.parameters[k].port;
      if (port < 0) continue;
      active[k] = step_.is_wanted(port);
      if (!call_.derivatives->is_written(k)) continue;
      const std::optional<Change> change = is_out(k) ? step_.take(port) : step_.peek(port);
      if (!change) continue;
      seeded[k] = true;
      changes_[k] = change->values;
      has_gaps = has_gaps || change->gaps != Gaps::none;
    }
    const AdjointKernels& kernels =
        call_.derivatives->adjoint(active, call_.survey.findings, seeded, has_gaps);
    for (int k = 0; k < std::ssize(changes_); ++k) {
      // A second handle would make the tape copy what is changed in place.
      if (kernels.passages[k] != Passage::given && !is_out(k)) changes_[k] = {};
    }
    seeded_ = std::move(seeded);
    return kernels;
  }

  /// Finds the array for a parameter's cotangent. Returns whether the tape must get it afterwards.
  bool prepare(int k, Passage passage, bool is_gathered) {
    if (passage == Passage::none || passage == Passage::given) return false;
    const LaunchCall::Parameter& given = call_.parameters[k];
    const DType type = passage == Passage::stored ? given.type : derive::change_type(given.type);
    const Shape& shape = given.layout.shape;
    if (is_out(k)) {
      changes_[k] = seeded_[k] ? packed(changes_[k], type) : zeros(shape, type, call_.device);
      return false;
    }
    if (passage == Passage::stored || is_gathered) {
      changes_[k] = empty(shape, type, call_.device);
    } else if (type == given.type) {
      changes_[k] = step_.in_place(given.port);
      return false;
    } else {
      changes_[k] = call_.derivatives->is_written(k) ? packed(step_.in_place(given.port), type)
                                                     : zeros(shape, type, call_.device);
    }
    return true;
  }

  /// A new contiguous copy.
  Tensor packed(const Tensor& values, DType type) const {
    Tensor copy = empty(values.shape(), type, call_.device);
    copy.assign(values);
    return copy;
  }

  /// Copies that overlap as the arguments did.
  void copy_old_values(const AdjointKernels& kernels) {
    const derive::Subject& subject = call_.derivatives->subject();
    copies_.assign(changes_.size(), {});
    std::map<int, std::vector<int>> sharers;
    for (int k = 0; k < std::ssize(changes_); ++k) {
      if (!kernels.is_rewritten[k]) continue;
      const LaunchCall::Parameter& given = call_.parameters[k];
      if (subject.is_aliased(k)) {
        sharers[subject.homes[k]].push_back(k);
      } else {
        copies_[k] = is_out(k) ? zeros(given.layout.shape, given.type, call_.device)
                               : packed(step_.kept(given.old_port), given.type);
      }
    }
    for (const auto& [home, members] : sharers) {
      std::int64_t first = call_.parameters[home].layout.first(), last = 0, unit = 1;
      for (const int k : members) {
        const LaunchCall::Parameter& given = call_.parameters[k];
        first = std::min(first, given.layout.first());
        last = std::max(last, given.layout.last());
        unit = std::lcm(unit, subject.program.arrays[k].element.size / size_of(given.type));
      }
      first -= first % unit;
      const Tensor memory = zeros(last + 1 - first, call_.parameters[home].type, call_.device);
      for (const int k : members) {
        Layout view = call_.parameters[k].layout;
        view.offset -= first;
        copies_[k] = Tensor(memory.storage(), view, true);
        const Tensor old = step_.kept(call_.parameters[k].port);
        Layout source = old.layout();
        for (int axis = 0; axis < view.shape.rank(); ++axis) {
          if (view.strides[axis] == 0) view.shape[axis] = source.shape[axis] = 1;
        }
        Tensor(memory.storage(), view, true).assign(Tensor(old.storage(), source, false));
      }
    }
  }

  Tensor claims_for(Slot slot) const {
    const ir::Sides sides = ir::Sides::of({.axis = slot.axis});
    Shape tiles = call_.parameters[slot.item].shape;
    for (int axis = 0; axis < tiles.rank(); ++axis)
      tiles[axis] = divide_up(tiles[axis], sides.on_axis(axis, tiles.rank()));
    return zeros(tiles, uint32, call_.device);
  }

  void launch(const Compiled& compiled, const LaunchCounts& size,
              const std::function<std::int64_t(Slot)>& number = {}) {
    const auto array = [&](Slot slot) {
      switch (slot.kind) {
        case Slot::Kind::argument: return step_.kept(call_.parameters[slot.item].old_port);
        case Slot::Kind::change: return changes_[slot.item];
        case Slot::Kind::copy: return copies_[slot.item];
        case Slot::Kind::claims: return claims_for(slot);
        default: return scratch_[slot.item];
      }
    };
    call_.launch(compiled.kernel, compiled.slots, size, array, number);
  }

  void launch_gather(const AdjointKernels::Gather& gather) {
    const auto size = [&](Slot slot) { return (*call_.lanes)[slot.axis]; };
    Shape lanes;
    for (const int axis : gather.axes) lanes.push_back(changes_[gather.parameter].shape()[axis]);
    launch(gather.compiled, {lanes}, size);
    if (!gather.strays) return;
    lanes = *call_.lanes;
    lanes[0] = divide_up(lanes[0], derive::Gather::rows_of_strays);
    launch(*gather.strays, {lanes}, size);
  }

  /// A long sum for few elements is cut into parts, so that the device is full.
  void launch_contraction(const AdjointKernels::Contraction& contraction) {
    constexpr std::int64_t shortest_sum = 256;
    const Shape& given = *call_.lanes;
    Shape lanes{1};
    for (const auto& [axis, loop] : contraction.kept)
      lanes.push_back(axis >= 0 ? given[axis] : call_.survey.trips.at(loop));
    if (given.size() == 0 || lanes.size() == 0) return;
    std::int64_t terms = 1;
    for (const int axis : contraction.summed) terms *= given[axis];
    const std::int64_t wanted =
        is_reproducible()
            ? 1 << 20
            : std::int64_t{512} * call_.device.state().backend->target.resident_groups;
    const std::int64_t parts =
        std::clamp<std::int64_t>(wanted / lanes.size(), 1, divide_up(terms, shortest_sum));
    const std::int64_t length = given[contraction.summed[0]];
    const std::int64_t part = divide_up(length, parts);
    lanes[0] = divide_up(length, part);
    launch(contraction.compiled, {lanes},
           [&](Slot slot) { return slot.kind == Slot::Kind::capacity ? part : given[slot.axis]; });
  }

  void launch_whole(const AdjointKernels& kernels) {
    copy_old_values(kernels);
    ArrayRef counts;
    launch(*kernels.adjoint, call_.size([&](int port) { return step_.kept(port); }, counts));
  }

  /// It waits, if the device counted them.
  Shape lanes_on_host() const {
    if (call_.lanes) return *call_.lanes;
    Shape lanes;
    for (const std::int32_t count : step_.kept(call_.port_count - 1).to_vector<std::int32_t>())
      lanes.push_back(std::max(count, 0) *
                      (call_.in_groups ? call_.program().group[lanes.rank()] : 1));
    return lanes;
  }

  static double bytes_in_lane(const derive::LogPlan& log, const Sizes& capacities) {
    double bytes = 0;
    for (const derive::LogPlan::Part& part : log.parts)
      bytes += derive::LogPlan::rows_of(part, capacities) * size_of(part.type) * part.sides.size();
    return bytes;
  }

  /// It runs the kernel to count, and waits, unless the launch's sizes give limits that are close.
  Sizes find_capacities(const AdjointKernels& kernels, const Shape& lanes) {
    Sizes capacities;
    bool may_be_loose = false;
    for (const ir::Value loop : kernels.log.loops) {
      if (call_.survey.trips.contains(loop)) capacities.push_back(call_.survey.trips.at(loop));
      may_be_loose = may_be_loose || derive::exit_of(call_.program(), loop) != ir::no_value;
    }
    if (capacities.size() != kernels.log.loops.size() ||
        (may_be_loose &&
         bytes_in_lane(kernels.log, capacities) * static_cast<double>(lanes.size()) >
             most_log_bytes)) {
      copy_old_values(kernels);
      scratch_ = {zeros(std::ssize(kernels.log.loops), int32, call_.device)};
      launch(*kernels.counter, {lanes});
      const std::vector<std::int32_t> counted = scratch_[0].to_vector<std::int32_t>();
      capacities.assign(counted.begin(), counted.end());
    }
    for (std::int64_t& capacity : capacities) capacity = std::max<std::int64_t>(capacity, 1);
    return capacities;
  }

  void launch_with_log(const AdjointKernels& kernels) {
    const ir::Program& program = call_.program();
    const Shape lanes = lanes_on_host();
    if (lanes.size() == 0) return;
    const Sizes capacities = find_capacities(kernels, lanes);
    const double bytes = bytes_in_lane(kernels.log, capacities);
    if (bytes >= 0x1p31) {
      call_.derivatives->subject().refuse(
          program[kernels.log.loops[0]].site,
          fmt::format("the gradient needs {:.0f} bytes in each lane for the history of the arrays "
                      "that this loop writes.",
                      bytes),
          "split the loop over several launches, or hold the values in variables.");
    }
    // Parts are whole groups, and whole subgroups.
    const bool has_subgroups = program.any_of(
        program.body, [](const ir::Instr& instr) { return ir::sees_grouping(instr.op); });
    const std::int64_t unit = program.group.rank() != 0 ? program.group[0]
                              : has_subgroups           ? 128
                                                        : 1;
    const std::int64_t row = lanes.size() / lanes[0];
    const auto fitting = static_cast<std::int64_t>(most_log_bytes / bytes) / row / unit;
    const std::int64_t step = std::max<std::int64_t>(fitting, 1) * unit;
    copy_old_values(kernels);
    for (std::int64_t first = 0; first < lanes[0]; first += step) {
      Shape part = lanes;
      part[0] = std::min(step, lanes[0] - first);
      scratch_.clear();
      for (const derive::LogPlan::Part& each : kernels.log.parts) {
        const auto rows = static_cast<std::int64_t>(derive::LogPlan::rows_of(each, capacities));
        scratch_.push_back(empty({rows * each.sides.rows, part.size() * each.sides.columns},
                                 each.type, call_.device));
      }
      launch(*kernels.adjoint, {part}, [&](Slot slot) {
        if (slot.kind == Slot::Kind::capacity) return capacities[slot.item];
        return slot.kind == Slot::Kind::first_lane ? first : lanes[slot.axis];
      });
    }
  }

  const LaunchCall& call_;
  Backward& step_;
  Ports seeded_;
  std::vector<Tensor> changes_, copies_;  // For each parameter.
  std::vector<Tensor> scratch_;           // The parts of the log, or the counts of trips.
};

}  // namespace

void pull_launch(const LaunchCall& call, Backward& step) { Pull(call, step).run(); }

}  // namespace lanewise::detail::gradient
