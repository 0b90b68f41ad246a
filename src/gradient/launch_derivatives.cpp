#include "gradient/launch_derivatives.hpp"

#include <algorithm>

#include "core/report.hpp"
#include "derive/changes.hpp"
#include "derive/tangent.hpp"
#include "runtime/launch/kernel_state.hpp"

namespace lanewise::detail::gradient {
namespace {

using derive::Activity;
using derive::Overlap;

/// A longer log goes into device memory, because drivers are slow on large `Local` arrays.
constexpr std::int64_t local_log_bytes = 1 << 10;

void require_few_parameters(const ir::Program& program, std::int64_t count) {
  if (count <= ir::max_parameters) return;
  throw NotDifferentiable(
      fmt::format("the derivative of {} needs {} parameters, and the limit is {}.",
                  program.describe(), count, ir::max_parameters),
      "gather values into a struct, or split the kernel.");
}

std::shared_ptr<KernelState> state_of(ir::Program program) {
  require_few_parameters(program, program.parameter_count);
  auto kernel = std::make_shared<KernelState>(std::move(program), false);
  kernel->is_derivative = true;
  return kernel;
}

/// Gives a flag for each parameter.
Ports require_carriers(const Activity& activity) {
  const derive::Subject& subject = activity.subject;
  const ir::Program& program = subject.program;
  Ports carries;
  for (int k = 0; k < program.parameter_count; ++k) {
    carries.push_back(activity.carries(k));
    if (!carries[k]) continue;
    const ir::Array& array = program.arrays[k];
    const std::optional<DType> type = derive::float_type_of(array.element);
    if (!type || type != derive::float_type_of(program.arrays[subject.homes[k]].element)) {
      subject.refuse(0,
                     array.name +
                         " carries a derivative, but its memory holds no floats, or "
                         "floats of several types.",
                     "keep one float type in each array.");
    }
    if (is_half(*type) && subject.is_aliased(k)) {
      subject.refuse(0, array.name + " holds 16-bit floats, and overlaps another argument.",
                     "pass the memory once, as an InOut, or write to a separate array.");
    }
  }
  require_few_parameters(program, program.parameter_count + std::ranges::count(carries, true));
  return carries;
}

/// The library may choose other groups for an adjoint than for its subject.
void require_stated_groups(const derive::Subject& subject) {
  const ir::Program& program = subject.program;
  if (program.group.rank() != 0) return;
  program.walk(program.body, [&](ir::Value, const ir::Instr& instr) {
    if (!ir::has(instr.op, ir::trait::grouped)) return;
    subject.refuse(instr.site,
                   fmt::format("it uses {}, but states no group size, so its gradient might run in "
                               "other groups.",
                               ir::info(instr.op).name),
                   "give the kernel a group size.");
  });
}

Ports first_readers(const derive::Findings& findings) {
  Ports flags;
  for (const derive::Usage& usage : findings.arrays) flags.push_back(usage.reads_first);
  return flags;
}

/// Moves to other kernels the atomics that those can do without.
void take_over_atomics(AdjointKernels& made, derive::Adjoint& adjoint, const Activity& activity,
                       const derive::Findings& findings) {
  std::set<int> targets, own;
  for (const auto& [array, slot] : adjoint.slots) {
    if (slot.kind == derive::Slot::Kind::change && !activity.subject.is_aliased(slot.item) &&
        made.passages[slot.item] == derive::Passage::updated)
      (activity.is_written(slot.item) ? own : targets).insert(array);
  }
  for (const int array : targets) {
    const int k = adjoint.slots.at(array).item;
    if (!findings.arrays[k].is_dense || findings.arrays[k].loads != Overlap::any_lanes) continue;
    std::optional<derive::Gather> gather = extract_gather(adjoint, array, own);
    if (!gather) continue;
    made.gathers.push_back({Compiled(std::move(gather->kernel)), k, gather->axes});
    if (gather->strays) made.gathers.back().strays.emplace(std::move(*gather->strays));
  }
  for (auto& [kernel, kept, summed] :
       extract_contractions(adjoint, activity.program, findings, targets, own))
    made.contractions.push_back({Compiled(std::move(kernel)), kept, summed});
}

AdjointKernels make_adjoint(const Activity& activity, derive::Findings findings, bool has_gaps) {
  std::optional<derive::Slices> slices(std::in_place, activity, findings);
  if (derive::LogPlan(*slices, local_log_bytes).is_global) {
    // The launch may be made in parts, which must all add to the same arrays.
    for (derive::Usage& usage : findings.arrays) {
      if (usage.is_dense && usage.loads == Overlap::once) usage.loads = Overlap::any_lanes;
      usage.is_dense = false;
    }
    slices.emplace(activity, findings);
  }
  AdjointKernels made{slices->passages, slices->is_rewritten, {*slices, local_log_bytes}};
  if (made.log.is_global) made.counter.emplace(derive_counter(*slices, made.log));
  derive::Adjoint adjoint = derive_adjoint(*slices, made.log, has_gaps);
  if (!made.log.is_global && !activity.program.tiled)
    take_over_atomics(made, adjoint, activity, findings);
  const auto writes = [&](const ir::Instr& instr) {
    return ir::is_memory_write(instr.op) && adjoint.program.arrays[instr.array].is_global();
  };
  if (adjoint.program.any_of(adjoint.program.body, writes) ||
      std::ranges::count(made.passages, derive::Passage::stored) != 0)
    made.adjoint.emplace(finish(std::move(adjoint.program), adjoint.slots));
  return made;
}

template <class Map, class Make>
const Map::mapped_type& cached(Map& map, const typename Map::key_type& key, const Make& make) {
  const auto found = map.find(key);
  return found != map.end() ? found->second : map.emplace(key, make()).first->second;
}

}  // namespace

Compiled::Compiled(derive::Derivative derivative)
    : slots(std::move(derivative.slots)),
      kernel(state_of(derive::cheapen_guards(derivative.program))) {}

LaunchDerivatives& LaunchDerivatives::of(KernelState& kernel, const std::vector<int>& homes,
                                         const std::vector<bool>& is_loaded) {
  using Family = std::map<std::pair<std::vector<int>, std::vector<bool>>, LaunchDerivatives>;
  static auto& mutex = *new std::mutex;
  const std::lock_guard lock(mutex);
  if (kernel.derivatives == nullptr) kernel.derivatives = std::make_shared<Family>();
  Family& family = *static_cast<Family*>(kernel.derivatives.get());
  if (const auto found = family.find({homes, is_loaded}); found != family.end())
    return found->second;
  ir::Program program = kernel.marked_program();
  for (int k = 0; k < program.parameter_count; ++k) {
    if (is_loaded[k]) program.arrays[k].role = Role::in;
  }
  for (ir::Instr& instr : program.instrs) {
    if (instr.op == Op::param && is_loaded[instr.array]) instr.op = Op::load;
  }
  return family.try_emplace({homes, is_loaded}, program, homes).first->second;
}

LaunchDerivatives::LaunchDerivatives(const ir::Program& program, const std::vector<int>& homes)
    : forward_(program, homes), backward_(forward_) {
  backward_.program = derive::remove_jumps(forward_.program);
  const Activity activity(forward_, Ports(program.parameter_count), {}, {});
  for (int k = 0; k < program.parameter_count; ++k)
    is_written_.push_back(program.arrays[k].role == Role::out || activity.is_written(k));
}

const Flow& LaunchDerivatives::forward_flow(const Ports& active) {
  const std::lock_guard lock(mutex_);
  return cached(forward_flows_, active,
                [&] { return Flow{require_carriers(Activity(forward_, active, {}, {}))}; });
}

const Flow& LaunchDerivatives::reverse_flow(const Ports& active, const derive::Findings& findings) {
  const std::lock_guard lock(mutex_);
  return cached(reverse_flows_, {active, findings}, [&] {
    const Activity activity(backward_, active, {}, first_readers(findings));
    Flow flow{require_carriers(activity)};
    if (std::ranges::count(flow.carries, true) != 0) require_stated_groups(backward_);
    const derive::Slices slices(activity, findings);
    for (int k = 0; k < std::ssize(active); ++k) flow.keeps.push_back(slices.needs_old(k));
    return flow;
  });
}

const TangentKernel& LaunchDerivatives::tangent(const Ports& active, bool has_gaps) {
  const std::lock_guard lock(mutex_);
  return cached(tangents_, {active, has_gaps}, [&] {
    const Activity activity(forward_, active, {}, {});
    return TangentKernel{Compiled(derive_tangent(activity, has_gaps).kernel),
                         require_carriers(activity)};
  });
}

const AdjointKernels& LaunchDerivatives::adjoint(const Ports& active,
                                                 const derive::Findings& findings,
                                                 const Ports& seeded, bool has_gaps) {
  const std::lock_guard lock(mutex_);
  return cached(adjoints_, {active, findings, seeded, has_gaps}, [&] {
    return make_adjoint(Activity(backward_, active, seeded, first_readers(findings)), findings,
                        has_gaps);
  });
}

}  // namespace lanewise::detail::gradient
