#include "runtime/launch/kernel_state.hpp"

#include <algorithm>
#include <limits>

#include "core/float_mode.hpp"
#include "core/report.hpp"
#include "passes/convergence.hpp"
#include "passes/drop_slope_marks.hpp"
#include "passes/lower.hpp"
#include "passes/reorder_lanes.hpp"
#include "passes/reproducible/reproducible.hpp"
#include "passes/termination.hpp"
#include "passes/tiles/sides.hpp"
#include "runtime/device/backlog.hpp"
#include "runtime/launch/launch_size.hpp"
#include "runtime/variants/geometry.hpp"
#include "runtime/variants/launch_facts.hpp"
#include "runtime/work/transfers.hpp"

namespace lanewise::detail {
namespace {

constexpr std::size_t kept_plans = 8;
/// Past this many variants that differ only in their proofs, a kernel checks every access.
constexpr int most_proof_variants = 8;

/// Takes the code out of `recorded`, and leaves its rank.
ir::Program take_canonical(ir::Program& recorded) {
  ir::Program program = std::exchange(recorded, {});
  recorded.rank = program.rank;
  program.rank = std::max(program.rank, 1);
  program = passes::canonicalize(std::move(program));
  program.cooperative =
      program.cooperative || (program.group.rank() != 0 && needs_subgroups(program));
  return program;
}

ir::Program prepare_and_verify(const ir::Program& program) {
  ir::Program prepared = passes::prepare(program);
  passes::require_single_values(prepared);
  passes::require_convergence(prepared);
  passes::require_termination(prepared);
  return prepared;
}

Rows classify_rows(const Shape& lanes) {
  // A group that the library chooses for one axis is one row, however few lanes there are.
  const std::int64_t length = lanes[lanes.rank() - 1];
  if (lanes.rank() == 1 || length >= 1024) return Rows::lengthy;
  return length >= 32 ? Rows::medium : Rows::brief;
}

/// A hot variant arrives at no fixed launch, and with loose floats it may round differently.
bool may_get_hot(const DeviceState& device) {
  return !device.backend->target.flushes_subnormals || !ThreadChoice::is_reproducible();
}

bool same_but_for_proofs(const Facts& a, const Facts& b) {
  return a.parameters == b.parameters && a.counts == b.counts && a.wide_index == b.wide_index &&
         a.folded == b.folded && a.rows == b.rows && a.spare_lanes == b.spare_lanes &&
         a.long_axes == b.long_axes && a.lane_order == b.lane_order;
}

}  // namespace

KernelState::KernelState(ir::Program recorded)
    : KernelState(take_canonical(recorded), recorded.rank == 0) {}

KernelState::KernelState(ir::Program canonical, bool any_rank)
    : any_rank_(any_rank),
      marked_(canonical.any_of(canonical.body, ir::is_slope_mark) ? std::optional(canonical)
                                                                  : std::nullopt),
      program_(marked_ ? passes::drop_slope_marks(canonical) : std::move(canonical)),
      names_(std::make_shared<KernelNames>(program_)),
      label_(program_.name.empty() ? program_.describe() : program_.name),
      uses_subgroups_(needs_subgroups(program_)),
      depends_on_order_(passes::depends_on_order(program_)),
      prover_(prepare_and_verify(program_)),
      hot_(prover_.program()),
      arguments_(program_),
      values_(program_.parameter_count) {
  plans_.reserve(kept_plans);
  program_.walk(program_.body, [&](ir::Value, const ir::Instr& instr) {
    const bool is_size = instr.op == Op::shape || instr.op == Op::lane_count ||
                         instr.op == Op::index || instr.op == Op::group_index ||
                         instr.op == Op::group_count;
    const auto same = [&](const ir::Instr& known) {
      return known.op == instr.op && known.array == instr.array && known.axis == instr.axis;
    };
    if (is_size && instr.type == int32 && std::ranges::none_of(narrow_queries_, same))
      narrow_queries_.push_back(instr);
  });
}

Shape KernelState::lanes_as_given(const LaunchCounts& counts) const {
  const Shape lanes = lanes_of(program_, counts, any_rank_);
  return any_rank_ ? counts.sizes : lanes;
}

void KernelState::require_reproducible() const {
  if (is_derivative || can_be_reproduced_ || !ThreadChoice::is_reproducible()) return;
  passes::require_reproducible(program_);
  can_be_reproduced_ = true;
}

void KernelState::launch(DeviceState& device, const LaunchCounts& counts,
                         std::span<const Argument> arguments, Clear clear) {
  device.require_usable();
  // Before the lock, because the backlog launches kernels too.
  for (int k = 0; k < program_.parameter_count && k < std::ssize(arguments); ++k) {
    if (arguments[k].array != nullptr && program_.arrays[k].is_writable())
      before_write(*arguments[k].array->allocation);
  }
  std::unique_lock lock(mutex_);
  while (!try_launch(device, counts, arguments, clear)) add_variant(device, lock);
}

void KernelState::compile(DeviceState& device, const LaunchCounts& counts,
                          std::span<const Argument> arguments) {
  std::unique_lock lock(mutex_);
  arguments_.check(device, arguments);
  if (find_plan(device, Counts::host, lanes_of(program_, counts, any_rank_)) == nullptr)
    add_variant(device, lock);
}

void KernelState::add_variant(DeviceState& device, std::unique_lock<std::mutex>& lock) {
  Facts facts = facts_;
  lock.unlock();
  std::shared_ptr<const Variant> variant = reporting_host_shortage([&] {
    const DefaultFloatMode mode;
    return std::make_shared<Variant>(device, program_, std::move(facts), names_, true);
  });
  lock.lock();
  variants_.push_back(std::move(variant));
}

bool KernelState::try_launch(DeviceState& device, const LaunchCounts& counts,
                             std::span<const Argument> arguments, Clear clear) {
  arguments_.check(device, arguments);
  const ArrayRef* on_device = counts.on_device;
  if (on_device != nullptr) check_indirect(program_, counts, device);
  const Shape lanes = on_device != nullptr ? Shape() : lanes_of(program_, counts, any_rank_);
  Plan* plan = nullptr;
  if (std::ranges::count(lanes, 0) == 0) {
    plan = find_plan(device,
                     on_device == nullptr                 ? Counts::host
                     : counts.in_groups || program_.tiled ? Counts::device_groups
                                                          : Counts::device_lanes,
                     lanes);
    if (plan == nullptr) return false;
    if (plan->hot != nullptr) warm(*plan, device, on_device == nullptr ? &lanes : nullptr);
  }

  // Groups read the counts at different times, so the kernel must not be able to change them.
  std::unique_ptr<ArrayRef> snapshot;
  if (on_device != nullptr && std::ranges::any_of(arguments, [&](const Argument& argument) {
        return argument.array != nullptr && (argument.array->allocation == on_device->allocation ||
                                             share_bytes(*argument.array, *on_device));
      })) {
    snapshot = std::make_unique<ArrayRef>(
        allocate_array(device, *on_device->element, on_device->layout.shape));
    copy_array(*snapshot, *on_device);
    on_device = snapshot.get();
  }
  for (int k = 0; k < program_.parameter_count; ++k) {
    if (program_.arrays[k].role == Role::out && (plan == nullptr || plan->clears[k]))
      clear(*arguments_.array(k));
  }
  if (plan != nullptr) device.pool.with_room([&] { enqueue(device, plan->command, on_device); });
  return true;
}

void KernelState::enqueue(DeviceState& device, LaunchCommand& command, const ArrayRef* counts) {
  command.bind(arguments_, counts);
  touches_.clear();
  bool has_peer = false;
  for (int k = 0; k < program_.parameter_count; ++k) {
    const ArrayRef* array = arguments_.array(k);
    if (array == nullptr) continue;
    const ir::Array& parameter = program_.arrays[k];
    touches_.push_back({&array->allocation, parameter.is_writable(), parameter.role != Role::out});
    has_peer = has_peer || array->allocation->peer != nullptr;
  }
  if (counts != nullptr) touches_.push_back({&counts->allocation, false});
  latest_ = &command.variant();
  if (Recording* recording = active_recording(device)) {
    if (latest_->reports) {
      const std::lock_guard lock(device.mutex);
      if (recording->fault_queue == nullptr)
        recording->fault_queue = std::make_shared<FaultQueue>(device, 1);
      command.report_to({recording->fault_queue.get(), 0});
    }
    return recording->add(touches_, [command](Queue& queue) mutable { command.run(queue); });
  }
  if (has_peer) note_writes(touches_);
  bool has_faulted = false;
  {
    Submission submission(device, touches_);
    FaultTracker::Slot slot;
    if (latest_->reports) command.report_to(slot = device.faults.take_slot());
    has_faulted = submission.run("kernel", label_, [&](Queue& queue) { command.run(queue); }, slot);
  }
  if (has_faulted) throw_if_on_host_arrays(touches_);
}

std::span<const std::int64_t> KernelState::sign(const DeviceState& device, Counts counts,
                                                const Shape& lanes) {
  if (signature_.empty()) {
    std::size_t longest = 2 + max_rank;
    for (const ir::Array& each : std::span(program_.arrays).first(program_.parameter_count))
      longest += 1 + 2 * each.rank + each.element.fields.size();
    signature_.resize(longest);
  }
  std::int64_t* end = signature_.data();
  const auto add = [&](std::int64_t value) { *end++ = value; };
  add(reinterpret_cast<std::intptr_t>(&device));
  add(2 * static_cast<int>(counts) + (may_get_hot(device) ? 1 : 0));
  std::ranges::for_each(lanes, add);
  for (int k = 0; k < program_.parameter_count; ++k) {
    const ParameterFacts& facts = arguments_.facts()[k];
    const bool starts_aligned =
        program_.tiled && facts.on_device && is_aligned(*arguments_.array(k));
    add(16 * (facts.allocation + 256 * arguments_.sorted_by(k)) + (starts_aligned ? 8 : 0) +
        (facts.on_device ? 4 : 0) + (facts.aligned ? 2 : 0) + (facts.restricted ? 1 : 0));
    if (facts.on_device) {
      const Layout& layout = arguments_.array(k)->layout;
      for (int axis = 0; axis < program_.arrays[k].rank; ++axis) {
        add(layout.shape[axis]);
        add(layout.strides[axis]);
      }
    } else if (prover_.depends_on(k) || hot_.depends_on(k)) {
      std::for_each_n(arguments_.fields(k), program_.arrays[k].element.fields.size(),
                      [&](Bits bits) { add(static_cast<std::int64_t>(bits)); });
    }
  }
  return {signature_.data(), end};
}

KernelState::Plan* KernelState::find_plan(DeviceState& device, Counts counts, const Shape& lanes) {
  const std::span<const std::int64_t> signature = sign(device, counts, lanes);
  for (Plan& plan : plans_) {
    if (std::ranges::equal(plan.signature, signature)) return &plan;
  }
  if (next_victim_ == plans_.size()) plans_.emplace_back();
  Plan& plan = plans_[next_victim_];
  plan.signature.clear();  // It matches nothing unless planning succeeds.
  if (!reporting_host_shortage([&] {
        return make_plan(plan, device, counts, counts == Counts::host ? &lanes : nullptr);
      }))
    return nullptr;
  plan.signature.assign(signature.begin(), signature.end());
  next_victim_ = (next_victim_ + 1) % kept_plans;
  return &plan;
}

bool KernelState::make_plan(Plan& plan, DeviceState& device, Counts counts, const Shape* lanes) {
  const DefaultFloatMode mode;
  const Target& target = device.backend->target;
  require_32_bit_sizes(lanes);
  const Geometry geometry =
      lanes != nullptr ? choose_groups(program_, target, *lanes, uses_subgroups_) : Geometry();
  facts_.parameters = arguments_.facts();
  if (program_.tiled) note_tiles(facts_, program_, target, arguments_);
  facts_.counts = counts;
  facts_.wide_index = needs_wide_index(lanes != nullptr ? &geometry : nullptr);
  facts_.folded = needs_folding(geometry, target);
  facts_.rows = target.vector_bytes == 0 || lanes == nullptr ? Rows::medium : classify_rows(*lanes);

  for (int k = 0; k < program_.parameter_count; ++k) {
    const ArrayRef* array = arguments_.array(k);
    values_[k] = {array != nullptr ? &array->layout.shape : nullptr,
                  array != nullptr ? nullptr : arguments_.fields(k)};
  }
  // The unoptimised device checks the proofs by relying on none of them.
  const bool proves = target.passes != 0;
  const passes::LaunchValues launch{lanes, values_};
  facts_.proved.assign(program_.sites.size(), 0);
  const bool is_checked = program_.bounds != Bounds::unchecked;
  const bool has_out = std::ranges::count(program_.arrays, Role::out, &ir::Array::role) != 0;
  if (proves && (is_checked || has_out || !program_.is_tuned)) {
    const std::vector<std::uint8_t>& proved = prover_.prove(launch);
    if (is_checked) facts_.proved = proved;
  }
  facts_.spare_lanes = 1;
  facts_.long_axes = 0;
  facts_.lane_order = -1;
  for (int k = 0; k < program_.parameter_count && proves && lanes != nullptr; ++k) {
    const int points = arguments_.sorted_by(k);
    if (points >= 0 && arguments_.array(k)->layout.shape == *lanes &&
        passes::gains_from_order(program_, points))
      facts_.lane_order = k;
  }
  const bool schedules = proves && !program_.is_tuned;
  if (schedules) {
    plan.operations = working_lanes(target, lanes) * prover_.estimate(ir::trait::none);
    if (lanes != nullptr)
      note_room(facts_, program_, target, *lanes, prover_.estimate(ir::trait::atomic), arguments_);
  }
  for (int k = 0; k < program_.parameter_count; ++k) {
    plan.clears[k] = program_.arrays[k].role == Role::out && !(proves && prover_.overwrites(k));
  }
  const std::shared_ptr<const Variant> variant = find_variant(device);
  if (variant == nullptr) return false;
  plan.command.plan(variant, lanes, arguments_);
  plan.hot =
      schedules && may_get_hot(device) ? hot_.find(variant, arguments_, geometry.lanes) : nullptr;
  if (variant->is_stand_in) plan.hot = hot_.successor_of(variant);
  return true;
}

void KernelState::warm(Plan& plan, DeviceState& device, const Shape* lanes) {
  if (!plan.hot->is_settled())
    hot_.note_launch(plan.hot, program_, plan.operations, active_recording(device) != nullptr);
  if (!plan.hot->is_settled()) return;
  const std::shared_ptr<HotVariant> hot = std::exchange(plan.hot, nullptr);
  if (hot->variant == nullptr) return;
  plan.command.plan(hot->variant, lanes, arguments_);
  if (!hot->is_successor()) return;
  // The next launch plans again, finds it before the stand-in, and may go on to a hot variant.
  if (std::ranges::count(variants_, hot->variant) == 0)
    variants_.insert(variants_.begin(), hot->variant);
  plan.signature.clear();
}

void KernelState::require_32_bit_sizes(const Shape* lanes) const {
  constexpr std::int64_t most = std::numeric_limits<std::int32_t>::max();
  for (const ir::Instr& query : narrow_queries_) {
    if (query.op == Op::shape) {
      const Shape& shape = arguments_.array(query.array)->layout.shape;
      if (shape[query.axis] <= most) continue;
      throw ValueError(
          fmt::format("{}: {} has the shape {}, and shape() holds at most {}.", program_.describe(),
                      program_.arrays[query.array].name, to_string(shape), most),
          "use shape64(), and 64-bit indices.");
    }
    if (lanes == nullptr) continue;
    const bool in_groups =
        (query.op == Op::group_index || query.op == Op::group_count) && program_.group.rank() != 0;
    if (((*lanes)[query.axis] - 1) / (in_groups ? program_.group[query.axis] : 1) <
        most + (query.op == Op::index ? 1 : 0))
      continue;
    throw ValueError(
        fmt::format("{}: the launch {} is too long for {}(), which holds at most {}.",
                    program_.describe(), to_string(*lanes), ir::info(query.op).name, most),
        "use lw::index64() and lw::lane_count64().");
  }
}

bool KernelState::needs_wide_index(const Geometry* geometry) const {
  const auto is_long = [](const Shape& shape) {
    return std::ranges::any_of(shape, [](std::int64_t size) { return size > narrow_index_limit; });
  };
  for (int k = 0; k < program_.parameter_count; ++k) {
    const ArrayRef* array = arguments_.array(k);
    if (array == nullptr) continue;
    const Layout& layout = array->layout;
    if (is_long(layout.shape) ||
        (!layout.is_empty() && layout.last() - layout.first() > narrow_index_limit))
      return true;
  }
  return geometry != nullptr &&
         (is_long(geometry->lanes) || geometry->groups.size() > narrow_index_limit);
}

std::shared_ptr<const Variant> KernelState::find_variant(DeviceState& device) {
  int alike = 0;
  for (const std::shared_ptr<const Variant>& variant : variants_) {
    if (&variant->device != &device || !same_but_for_proofs(variant->facts, facts_)) continue;
    if (variant->facts.proved == facts_.proved) return variant;
    ++alike;
  }
  if (alike >= most_proof_variants &&
      std::ranges::count(facts_.proved, 0) != std::ssize(facts_.proved)) {
    std::ranges::fill(facts_.proved, 0);
    return find_variant(device);
  }
  return nullptr;
}

std::string KernelState::source(DeviceState& device) {
  const DefaultFloatMode mode;
  const std::lock_guard lock(mutex_);
  Facts facts{.parameters = {}, .proved = std::vector<std::uint8_t>(program_.sites.size())};
  facts.folded = program_.rank > 3;
  for (int k = 0; k < program_.parameter_count; ++k) {
    facts.parameters.push_back(
        {.on_device = program_.arrays[k].role != Role::value,
         .aligned = device.backend->target.vector_bytes != 0 && program_.arrays[k].rank > 0,
         .allocation = device.backend->target.binds_allocations ? k : -1});
  }
  if (latest_ != nullptr && &latest_->device == &device) facts = latest_->facts;
  return device.backend->generate(lower_for(device, program_, facts));
}

}  // namespace lanewise::detail
