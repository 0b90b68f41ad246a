#include "runtime/variants/variant.hpp"

#include <algorithm>
#include <bit>
#include <limits>
#include <utility>

#include "core/float_mode.hpp"
#include "core/report.hpp"
#include "ir/evaluate.hpp"
#include "ir/report_format.hpp"
#include "passes/lower.hpp"
#include "runtime/device/device_state.hpp"
#include "runtime/variants/dry_run.hpp"
#include "runtime/variants/geometry.hpp"

namespace lanewise::detail {
namespace {

void require_within_limits(const ir::Program& program, const DeviceInfo& device) {
  const auto require = [&](std::int64_t needed, std::int64_t allowed, const char* what,
                           const char* fix) {
    if (needed <= allowed) return;
    throw Unsupported(fmt::format("{} needs {} {}, and {} allows {}.", program.describe(), needed,
                                  what, device.name, allowed),
                      fix);
  };
  require(program.group.size(), device.limits.group_lanes, "lanes in a group",
          "state a smaller group size.");
  // A processor keeps whole tiles there, in as much memory as they need.
  if (!program.tiled || program.hardware_lanes != 0)
    require(program.bytes_of(Role::shared), device.limits.shared_bytes, "bytes of Shared arrays",
            "use smaller tiles.");
  require(program.bytes_of(Role::local), device.limits.local_bytes, "bytes of Local arrays",
          "use a smaller array, or a buffer with a row for each lane.");
  if (device.limits.subgroup_size == 0 && needs_subgroups(program)) {
    throw Unsupported(
        fmt::format("{} uses subgroups, which {} lacks.", program.describe(), device.name),
        "use Shared arrays and barriers, or another device.");
  }
}

}  // namespace

std::int64_t value_of(const Known& query, const CheckedArguments& arguments, const Shape& lanes) {
  if (query.op == Op::lane_count) return lanes[query.axis];
  if (query.op == Op::param)
    return static_cast<std::int64_t>(arguments.fields(query.array)[query.field]);
  const Layout& layout = arguments.array(query.array)->layout;
  return query.op == Op::shape ? layout.shape[query.axis] : layout.strides[query.axis];
}

ir::Program lower_for(DeviceState& device, const ir::Program& canonical, const Facts& facts) {
  device.require_usable();
  require_within_limits(canonical, device.info);
  ir::Program lowered = passes::lower(canonical, facts, device.backend->target);
  require_within_limits(lowered, device.info);  // Group operations add shared arrays.
  for (const DType type : device.info.missing_types) {
    if (!lowered.any_of(lowered.body, [&](const ir::Instr& instr) { return instr.type == type; }))
      continue;
    throw Unsupported(fmt::format("{} uses {}, which {} lacks.", lowered.describe(),
                                  lanewise::to_string(type), device.info.name),
                      "use a 32-bit type, and sizes below 2^31, or another device.");
  }
  return lowered;
}

Variant::Variant(DeviceState& its_device, const ir::Program& canonical, Facts its_facts,
                 std::shared_ptr<const KernelNames> its_names, bool takes_stand_in)
    : device(its_device),
      facts(std::move(its_facts)),
      names(std::move(its_names)),
      uses_subgroups(needs_subgroups(canonical)) {
  bool has_loop = false;
  if (FoundCode stored = find_stored_code(device, canonical, facts, takes_stand_in); stored.code) {
    kernel = std::move(stored.kernel);
    code = std::move(stored.code);
    is_folded = stored.is_folded;
    is_stand_in = stored.is_stand_in;
  } else {
    const ir::Program lowered = lower_for(device, canonical, facts);
    kernel = lowered;
    code = DryRun::of(device) != nullptr
               ? DryRun::placeholder(canonical, facts)
               : device.code.get(lowered, device.backend->generate(lowered));
    is_folded = facts.folded;
    has_loop = lowered.contains(Op::loop) || lowered.contains(Op::for_);
  }
  const auto binds = [&](ir::Hidden hidden) {
    return std::ranges::count(kernel.arrays, kernel.binding_of(hidden), &ir::Array::binding) != 0;
  };
  prints = binds(ir::Hidden::print_log);
  // Checks that were not lowered, and counts that the host reads, fill the record directly.
  const bool may_be_cut = device.backend->target.cuts_loops && has_loop;
  reports = prints || may_be_cut || binds(ir::Hidden::fault_record) ||
            facts.counts != Counts::host ||
            device.backend->target.passes < passes::optional_pass_count();
}

void LaunchCommand::plan(std::shared_ptr<const Variant> variant, const Shape* lanes,
                         const CheckedArguments& arguments) {
  variant_ = std::move(variant);
  const ir::Interface& kernel = variant_->kernel;
  layouts_.resize(kernel.parameter_count);
  bindings_.assign(kernel.parameter_count + ir::hidden_count, {});
  uniforms_.resize(kernel.uniforms.size());
  prelude_.resize(kernel.prelude.size());
  for (int k = 0; k < kernel.parameter_count; ++k) {
    if (arguments.array(k) != nullptr) layouts_[k] = arguments.array(k)->layout;
  }
  if (lanes != nullptr) {
    set_lanes(*lanes);
    place_on_grid(geometry_, kernel, variant_->device.backend->target, variant_->is_folded);
    return;
  }
  // Only the shape of a group matters here, and it suits long rows.
  Shape guess;
  for (int axis = 0; axis < kernel.rank; ++axis) guess.push_back(128);
  set_lanes(guess);
  geometry_.grid[0] = variant_->device.backend->target.resident_groups;
}

void LaunchCommand::set_lanes(const Shape& lanes) {
  const ir::Interface& kernel = variant_->kernel;
  Shape threads = lanes;
  if (kernel.tiled) threads[kernel.rank - 1] *= kernel.group.size();
  geometry_ =
      choose_groups(kernel, variant_->device.backend->target, threads, variant_->uses_subgroups);
}

void LaunchCommand::bind(const CheckedArguments& arguments, const ArrayRef* counts) {
  const ir::Interface& kernel = variant_->kernel;
  for (int k = 0; k < kernel.parameter_count; ++k) {
    if (arguments.array(k) != nullptr) bindings_[k].place = origin_of(*arguments.array(k));
  }
  if (counts != nullptr)
    bindings_[kernel.binding_of(ir::Hidden::launch_counts)].place = origin_of(*counts);
  if (!prelude_.empty()) {
    const DefaultFloatMode mode;
    for (std::size_t k = 0; k < prelude_.size(); ++k)
      prelude_[k] = compute(kernel.prelude[k], arguments);
  }
  for (std::size_t k = 0; k < uniforms_.size(); ++k) {
    const ir::Uniform& uniform = kernel.uniforms[k];
    if (uniform.op == Op::computed) uniforms_[k] = prelude_[uniform.field];
    if (uniform.op == Op::param) uniforms_[k] = arguments.fields(uniform.array)[uniform.field];
  }
}

Bits LaunchCommand::compute(const ir::Instr& instr, const CheckedArguments& arguments) const {
  if (instr.op == Op::constant) return instr.bits;
  if (instr.args.empty())
    return wrap(
        value_of({instr.op, instr.array, instr.field, instr.axis}, arguments, geometry_.lanes),
        instr.type);
  const auto operand = [&](std::size_t k) {
    return prelude_[instr.args[std::min(k, instr.args.size() - 1)]];
  };
  return ir::evaluate(instr.op, variant_->kernel.prelude[instr.args[0]].type, instr.type,
                      operand(0), operand(1), operand(2));
}

void LaunchCommand::report_to(FaultTracker::Slot slot) {
  const std::span<Binding> hidden = std::span(bindings_).last(ir::hidden_count);
  if (variant_->prints)
    hidden[static_cast<int>(ir::Hidden::print_log)].place = variant_->device.faults.print_log();
  slot.fault_queue->bind(hidden, variant_->names, variant_->prints);
  report_slot_ = slot.number;
}

/// Returns whether there are lanes to run. Counts that cannot be run are a fault, as on a GPU.
bool LaunchCommand::read_counts_on_host() {
  constexpr std::int64_t most = std::numeric_limits<std::int32_t>::max();
  const ir::Interface& kernel = variant_->kernel;
  const Place place = bindings_[kernel.binding_of(ir::Hidden::launch_counts)].place;
  if (place.memory->host == nullptr) return true;  // In a dry run.
  const auto* counts = reinterpret_cast<const std::int32_t*>(place.memory->host + place.offset);
  Shape lanes;
  bool valid = true;
  for (int axis = 0; axis < kernel.rank; ++axis) {
    lanes.push_back(counts[axis] * (variant_->facts.counts == Counts::device_groups && !kernel.tiled
                                        ? kernel.group[axis]
                                        : 1));
    valid = valid && lanes[axis] >= 0 && lanes[axis] <= most &&
            (!kernel.cooperative || kernel.tiled || lanes[axis] % kernel.group[axis] == 0);
  }
  if (valid && std::ranges::count(lanes, 0) != 0) return false;
  if (valid) {
    set_lanes(lanes);
    std::int64_t total = 1;
    for (const std::int64_t groups : geometry_.groups) total = std::min(total * groups, most + 1);
    if (total <= most) return true;
  }
  namespace format = ir::fault_record;
  std::uint32_t* const record = claim_fault_record(kernel, dispatch());
  if (record == nullptr) return false;
  for (int axis = 0; axis < kernel.rank; ++axis) record[format::index + 2 * axis] = counts[axis];
  record[format::kind] = static_cast<int>(format::Kind::launch_counts);
  return false;
}

void LaunchCommand::run(Queue& queue) {
  const ir::Interface& kernel = variant_->kernel;
  if (variant_->facts.counts != Counts::host && kernel.hardware_lanes == 0 &&
      !read_counts_on_host())
    return;
  for (int k = 0; k < kernel.parameter_count; ++k) bindings_[k].layout = &layouts_[k];
  for (std::size_t k = 0; k < uniforms_.size(); ++k) {
    const ir::Uniform& uniform = kernel.uniforms[k];
    const auto set = [&](std::int64_t value) { uniforms_[k] = wrap(value, uniform.type); };
    switch (uniform.op) {
      case Op::shape: set(layouts_[uniform.array].shape[uniform.axis]); break;
      case Op::stride: set(layouts_[uniform.array].strides[uniform.axis]); break;
      case Op::lane_count: set(geometry_.lanes[uniform.axis]); break;
      case Op::group_count: set(geometry_.groups[uniform.axis]); break;
      case Op::group_size: set(geometry_.group[uniform.axis]); break;
      case Op::group_shift:
        set(std::countr_zero(static_cast<Bits>(geometry_.group[uniform.axis])));
        break;
      case Op::hardware_groups: set(geometry_.grid[uniform.axis]); break;
      case Op::kernel_id: set(variant_->names->id); break;
      case Op::report_slot: set(report_slot_); break;
      default: break;
    }
  }
  queue.launch(*variant_->code, dispatch());
}

}  // namespace lanewise::detail
