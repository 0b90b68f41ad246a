// Runs a stencil: halos, passes and double buffering.
#include <algorithm>

#include "core/report.hpp"
#include "grid/call.hpp"
#include "grid/exchange.hpp"
#include "grid/interrupted.hpp"
#include "grid/planner.hpp"
#include "grid/ranks.hpp"
#include "runtime/interruption.hpp"

namespace lanewise::detail::grid {
namespace {

/// The cells of a rank whose results need no received cell, and boxes that cover the others.
std::pair<Box, std::vector<Box>> split_off_rim(const GridState& grid, std::span<const Halo> halos) {
  const Triple place = grid.partition.place_of(grid.comm.rank());
  Box core{{}, grid.size};
  std::vector<Box> rim;
  for (const int axis : axes) {
    int depth[2] = {0, 0};
    for (const Halo& halo : halos) {
      for (const int side : {0, 1}) {
        if (halo.is_received(place, axis, side))
          depth[side] = std::max(depth[side], halo.width[axis]);
      }
    }
    const int unit = axis == x ? box_alignment : 1;
    Box before = core;
    Box after = core;
    const int size = grid.size[axis];
    before.end[axis] = core.begin[axis] = std::min(round_up(depth[0], unit), size);
    after.begin[axis] = core.end[axis] =
        depth[1] == 0 ? size : std::max((size - depth[1]) / unit * unit, core.begin[axis]);
    rim.insert(rim.end(), {before, after});
  }
  return {core, rim};
}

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
      : stencil_(stencil), call_(call), recipe_(call.recipe), arrays_(call.arguments.size()) {
    for (const int k : recipe_.fields) arrays_[k] = call.arguments[k].grid->cells();
    for (GridState* target : call.targets) {
      in_spare_.push_back(call.readers_of(*target) > 0);
      arrays_.push_back(in_spare_.back() ? target->spare() : target->cells());
      if (in_spare_.back()) copy_stored_halo(*target, arrays_.back(), target->cells());
    }
  }

  /// With more than one step, the targets are the first fields. It may stop between two passes.
  void run(std::int64_t steps) {
    const DeviceState& device = call_.geometry().device;
    const int deepest = steps > 1 ? call_.deepest_pass() : 1;
    std::shared_ptr<Schedule> schedule;
    std::exception_ptr stop;
    std::int64_t done = 0;
    for (; done < steps; done += schedule->steps) {
      if (steps > 1) stop = interruption_of(call_);
      if (stop && done == 0) throw Interrupted{stop, 0};
      if (stop) break;
      if (schedule == nullptr || schedule->steps > steps - done) {
        const auto most = static_cast<int>(std::min<std::int64_t>(deepest, steps - done));
        schedule = stencil_.schedule_for(device, call_.setting, most);
        // Ranks may have different devices, but must exchange at the same steps.
        while (const int fewer = agreed_steps(*schedule, most))
          schedule = stencil_.schedule_for(device, call_.setting, fewer);
      }
      if (done == 0) stencil_.set_latest(schedule);
      if (done > 0) swap_arrays();
      run_pass(*schedule, done == 0);
    }
    arrays_.clear();
    for (std::size_t k = 0; k < in_spare_.size(); ++k) {
      if (in_spare_[k]) call_.targets[k]->accept_spare();
    }
    if (stop) throw Interrupted{stop, done};
  }

 private:
  /// The depth that all ranks should try next, or 0 if they all have this one.
  int agreed_steps(const Schedule& schedule, int most) const {
    const Communicator& comm = call_.geometry().comm;
    if (comm.size() == 1 || most == 1) return 0;
    std::vector<int> all(comm.size());
    comm.ranks()->all_gather(std::as_bytes(std::span(&schedule.steps, 1)),
                             std::as_writable_bytes(std::span(all)));
    const auto [least, greatest] = std::ranges::minmax(all);
    return least == greatest ? 0 : least;
  }

  void swap_arrays() {
    for (std::size_t k = 0; k < in_spare_.size(); ++k) {
      std::swap(arrays_[recipe_.fields[k]], arrays_[call_.arguments.size() + k]);
      in_spare_[k] = !in_spare_[k];
    }
  }

  /// Fields that are only read keep the halos of the first pass, which is the deepest.
  std::vector<Halo> halos_for(int steps, bool first) const {
    std::vector<Halo> halos;
    for (std::size_t k = 0; k < (first ? recipe_.fields.size() : call_.targets.size()); ++k) {
      const int field = recipe_.fields[k];
      const GridState* grid = call_.arguments[field].grid;
      Triple width = recipe_.radius[field];
      for (const int axis : axes) {
        if (call_.setting.periodic[axis] || grid->is_split(axis))
          width[axis] += (steps - 1) * recipe_.widest[axis];
      }
      halos.push_back({grid, arrays_[field], width, call_.setting.edges[field]});
    }
    return halos;
  }

  void run_pass(Schedule& schedule, bool first) const {
    std::vector<Argument> arguments(arrays_.size());
    for (std::size_t k = 0; k < arrays_.size(); ++k) {
      arguments[k] = arrays_[k].allocation != nullptr
                         ? Argument{.kind = Argument::Kind::array, .array = &arrays_[k]}
                         : call_.arguments[k].value;
    }
    const GridState& grid = call_.geometry();
    const auto compute = [&](const Box& box) {
      if (!box.is_empty()) schedule.run({grid, arguments, box, schedule.steps});
    };
    const std::vector<Halo> halos = halos_for(schedule.steps, first);
    // A rim repeats some of the core's fused steps, which costs a CPU more than the rare wait.
    if (schedule.steps > 1 && grid.device.backend->target.placement == Placement::native) {
      exchange_halos(halos, [] {});
      fill_halos(halos);
      return compute({{}, grid.size});
    }
    const auto boxes = split_off_rim(grid, halos);
    exchange_halos(halos, [&] {
      fill_halos(halos);
      compute(boxes.first);
    });
    if (std::ranges::all_of(boxes.second, &Box::is_empty)) return;
    fill_halos(halos);
    std::ranges::for_each(boxes.second, compute);
  }

  StencilState& stencil_;
  const Call& call_;
  const Recipe& recipe_;
  std::vector<ArrayRef> arrays_;  // For each parameter, and then for each result.
  std::vector<bool> in_spare_;    // For each result.
};

}  // namespace

std::shared_ptr<StencilState> record_stencil(const std::string& name,
                                             const std::vector<Parameter>& parameters,
                                             const std::function<std::vector<Handle>()>& body,
                                             Location where) {
  return std::make_shared<StencilState>(Recipe(name, parameters, body, where));
}

void apply_stencil(StencilState& stencil, std::span<const lanewise::Grid> targets,
                   std::span<const StencilArgument> arguments) {
  std::vector<GridState*> grids;
  for (const lanewise::Grid& target : targets) grids.push_back(&target.state());
  const Call call(stencil.recipe, arguments, std::move(grids));
  throw_arrived_fault(call.geometry().device);
  Runner(stencil, call).run(1);
}

void advance_stencil(StencilState& stencil, std::int64_t steps,
                     std::span<const StencilArgument> arguments) {
  const Call call(stencil.recipe, arguments, Call::updated_grids(stencil.recipe, arguments));
  if (steps < 0) {
    throw ValueError(fmt::format("{} is asked for {} steps.", stencil.recipe.describe(), steps),
                     "ask for none or more.");
  }
  throw_arrived_fault(call.geometry().device);
  // An argument that aliases an updated grid must see each step.
  const bool aliased = std::ranges::any_of(
      call.targets, [&](const GridState* target) { return call.readers_of(*target) > 1; });
  for (std::int64_t done = 0; done < steps; done += aliased ? 1 : steps) {
    if (const std::exception_ptr stop = aliased ? interruption_of(call) : nullptr)
      throw Interrupted{stop, done};
    Runner(stencil, call).run(aliased ? 1 : steps);
  }
}

}  // namespace lanewise::detail::grid
