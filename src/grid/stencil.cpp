// Runs a stencil on grids: passes and double buffering.
#include <algorithm>

#include "core/report.hpp"
#include "grid/call.hpp"
#include "grid/derivative/follow.hpp"
#include "grid/interrupted.hpp"
#include "grid/plane_call.hpp"
#include "grid/stepping.hpp"
#include "grid/stored_steps.hpp"
#include "passes/reproducible/reproducible.hpp"
#include "runtime/streams/interruption.hpp"
#include "runtime/work/waits.hpp"

namespace lanewise::detail::grid {
namespace {

/// Ranks could not stop at one step without a vote at each, so they go on.
std::exception_ptr interruption_of(const Call& call) try {
  if (call.geometry().comm.size() == 1) check_interruption();
  return nullptr;
} catch (...) {
  return std::current_exception();
}

class Runner {
 public:
  Runner(StencilState& stencil, const Call& call)
      : stencil_(stencil),
        call_(call),
        recipe_(call.recipe),
        stepping_(stencil, call.layouts()),
        arrays_(call.arguments.size()) {
    for (const int k : recipe_.fields) arrays_[k] = call.arguments[k].grid->cells();
    for (GridState* target : call.targets) {
      in_spare_.push_back(call.readers_of(*target) > 0);
      arrays_.push_back(in_spare_.back() ? target->spare() : target->cells());
      if (in_spare_.back()) copy_stored_halo(*target, arrays_.back(), target->cells());
    }
  }

  /// With more than one step, the targets are the first fields. It may stop between two passes.
  void run(std::int64_t steps) {
    const int deepest = steps > 1 ? stepping_.deepest_pass() : 1;
    std::shared_ptr<Schedule> schedule;
    std::exception_ptr stop;
    std::int64_t done = 0;
    for (; done < steps; done += schedule->steps) {
      if (steps > 1) stop = interruption_of(call_);
      if (stop && done == 0) throw Interrupted{stop, 0};
      if (stop) break;
      const bool is_new = schedule == nullptr || schedule->steps > steps - done;
      if (is_new)
        schedule =
            stepping_.schedule(static_cast<int>(std::min<std::int64_t>(deepest, steps - done)));
      if (done == 0) stencil_.set_latest(schedule);
      if (done > 0) swap_arrays();
      if (!try_pass(*schedule, is_new)) schedule = run_other_pass(schedule->steps);
    }
    arrays_.clear();
    for (std::size_t k = 0; k < in_spare_.size(); ++k) {
      if (in_spare_[k]) call_.targets[k]->accept_spare();
    }
    if (stop) throw Interrupted{stop, done};
  }

 private:
  void swap_arrays() {
    for (std::size_t k = 0; k < in_spare_.size(); ++k) {
      std::swap(arrays_[recipe_.fields[k]], arrays_[call_.arguments.size() + k]);
      in_spare_[k] = !in_spare_[k];
    }
  }

  /// False if the device has neither a compiler nor the code.
  bool try_pass(Schedule& schedule, bool first) const try {
    if (schedule.row_without_code == call_.geometry().size[x]) return false;
    run_pass(schedule, first);
    return true;
  } catch (const MissingCode&) {
    if (call_.geometry().comm.size() > 1) throw;  // Other ranks might go on with deeper passes.
    // A value on the device needs other code than one from the host, which may still be there.
    const auto is_on_device = [](const StencilArgument& each) {
      return each.value.array != nullptr;
    };
    if (std::ranges::none_of(call_.arguments, is_on_device))
      schedule.row_without_code = call_.geometry().size[x];
    return false;
  }

  /// Takes up to `most` steps with the best schedule that a file has code for, and gives it.
  std::shared_ptr<Schedule> run_other_pass(int most) const {
    for (const int steps : {short_pass, 1}) {
      if (steps >= most) continue;
      if (std::shared_ptr<Schedule> other = stepping_.schedule(steps); try_pass(*other, true))
        return other;
    }
    std::shared_ptr<Schedule> general = stepping_.general_schedule();
    run_pass(*general, true);
    return general;
  }

  void run_pass(Schedule& schedule, bool first) const {
    std::vector<Argument> arguments(arrays_.size());
    for (std::size_t k = 0; k < arrays_.size(); ++k) {
      arguments[k] = arrays_[k].allocation != nullptr
                         ? Argument{.kind = Argument::Kind::array, .array = &arrays_[k]}
                         : call_.arguments[k].value;
    }
    // Fields that are only read keep the halos of a schedule's first pass.
    std::vector<Halo> halos;
    for (std::size_t k = 0; k < (first ? recipe_.fields.size() : call_.targets.size()); ++k) {
      const int field = recipe_.fields[k];
      halos.push_back(stepping_.halo(field, arrays_[field], schedule, schedule.steps));
    }
    stepping_.run(schedule, schedule.steps, halos, arguments);
  }

  StencilState& stencil_;
  const Call& call_;
  const Recipe& recipe_;
  Stepping stepping_;
  std::vector<ArrayRef> arrays_;  // For each parameter, and then for each result.
  std::vector<bool> in_spare_;    // For each result.
};

void take_steps(StencilState& stencil, const Call& call, std::int64_t steps) {
  throw_arrived_fault(call.geometry().device);
  if (is_reproducible()) passes::require_reproducible(stencil.recipe.program);
  if (is_followed(call)) return perform_call(stencil, call, steps);
  // An argument that aliases an updated grid must see each step.
  const bool aliased = std::ranges::any_of(
      call.targets, [&](const GridState* target) { return call.readers_of(*target) > 1; });
  for (std::int64_t done = 0; done < steps; done += aliased ? 1 : steps) {
    if (const std::exception_ptr stop = aliased && steps > 1 ? interruption_of(call) : nullptr)
      throw Interrupted{stop, done};
    Runner(stencil, call).run(aliased ? 1 : steps);
  }
}

void run_on_planes(StencilState& stencil, const PlaneCall& parts, std::int64_t steps) {
  try {
    take_steps(stencil, Call(stencil.recipe, parts.arguments, parts.targets), steps);
  } catch (const Interrupted&) {
    parts.finish();
    throw;
  }
  parts.finish();
}

}  // namespace

std::shared_ptr<StencilState> record_stencil(const std::string& name,
                                             const std::vector<Parameter>& parameters,
                                             const std::function<StencilResults()>& body,
                                             Location where) {
  return std::make_shared<StencilState>(Recipe(name, parameters, body, where));
}

void apply_stencil(StencilState& stencil, std::span<const lanewise::Grid> targets,
                   std::span<const GivenArgument> arguments) {
  std::vector<Cells*> grids;
  for (const lanewise::Grid& target : targets) grids.push_back(&target.cells());
  run_on_planes(stencil, PlaneCall(stencil.recipe, arguments, &grids), 1);
}

void advance_stencil(StencilState& stencil, std::int64_t steps,
                     std::span<const GivenArgument> arguments) {
  if (steps < 0) {
    throw ValueError(fmt::format("{} is asked for {} steps.", stencil.recipe.describe(), steps),
                     "ask for none or more.");
  }
  run_on_planes(stencil, PlaneCall(stencil.recipe, arguments, nullptr), steps);
}

}  // namespace lanewise::detail::grid
