#include "grid/derivative/sweep.hpp"

#include "gradient/trace.hpp"
#include "grid/derivative/steps.hpp"
#include "runtime/streams/interruption.hpp"
#include "runtime/work/transfers.hpp"

namespace lanewise::detail::grid {
namespace {

/// Passes read cells of the margins that they do not use, which an interpreter reports if they were
/// never written.
bool may_be_interpreted(const DeviceState& device) {
  const Target& target = device.backend->target;
  return !device.info.is_gpu && (target.passes == 0 || target.placement != Placement::native);
}

bool has_stored_halo(const GridLayout& grid) {
  return std::ranges::any_of(axes, [&](int axis) {
    return grid.halo[axis] > 0 &&
           (rule_of(grid.edges[axis].before).kind == BoundaryRule::Kind::stored ||
            rule_of(grid.edges[axis].after).kind == BoundaryRule::Kind::stored);
  });
}

std::array<bool, 3> wrapping_axes(const Halo& halo) {
  std::array<bool, 3> wraps{};
  for (const int axis : axes)
    wraps[axis] = rule_of(halo.edges[axis].before).kind == BoundaryRule::Kind::periodic;
  return wraps;
}

/// Whether a pass has anything to write around these cells.
bool lacks(const Slab& slab, const Halo& halo) {
  const Triple filled = slab.wraps == wrapping_axes(halo) ? slab.filled : Triple{};
  return std::ranges::any_of(axes, [&](int axis) {
    return halo.width[axis] > filled[axis] &&
           (halo.grid->is_split(axis) ||
            rule_of(halo.edges[axis].before).kind != BoundaryRule::Kind::stored ||
            rule_of(halo.edges[axis].after).kind != BoundaryRule::Kind::stored);
  });
}

}  // namespace

const GridLayout& geometry_of(std::span<const Slot> slots) {
  return *std::ranges::find_if(slots, [](const Slot& slot) { return slot.grid != nullptr; })->grid;
}

bool is_watched() { return observer() != nullptr && gradient::Trace::innermost() != nullptr; }

ArrayRef duplicate(const ArrayRef& array) {
  const ArrayRef copy =
      allocate_array(array.allocation->device, *array.element, array.layout.shape);
  copy_observed(copy, array);
  return copy;
}

Sweep::Sweep(std::vector<Slot> its_slots, Contents its_contents, std::int64_t longest)
    : slots(std::move(its_slots)),
      contents(std::move(its_contents)),
      is_followed(is_watched()),
      longest_(longest) {
  contents.resize(slots.size());
}

std::shared_ptr<Slab> Sweep::fresh(int slot) {
  const GridLayout& grid = *slots[slot].grid;
  const Shape shape = to_shape(grid.extent, 3);
  std::shared_ptr<Slab>* found = nullptr;
  for (std::shared_ptr<Slab>& slab : own_) {
    const bool suits = slab.use_count() == 1 && slab->array.layout.shape == shape &&
                       slab->array.element->fields[0].type == grid.type;
    if (suits && (found == nullptr || slab->halo_of == slot)) found = &slab;
  }
  if (found != nullptr) {
    (*found)->filled = {};
    if ((*found)->halo_of != slot) (*found)->halo_of = -1;
    return *found;
  }
  std::erase_if(own_, [](const std::shared_ptr<Slab>& slab) { return slab.use_count() == 1; });
  const auto made = std::make_shared<Slab>(Slab{grid.allocate()});
  if (is_followed || may_be_interpreted(grid.device)) clear_array(made->array);
  // Used again, a followed one would bring the derivative of its old margins along.
  if (!is_followed) own_.push_back(made);
  return made;
}

std::shared_ptr<Slab> Sweep::copy_of(int slot, const Slab& original) {
  if (slots[slot].grid == nullptr) return std::make_shared<Slab>(Slab{duplicate(original.array)});
  std::shared_ptr<Slab> copy = fresh(slot);
  copy_observed(copy->array, original.array);
  copy->halo_of = slot;
  return copy;
}

std::shared_ptr<Slab> Sweep::next_state(int slot) {
  const GridLayout& grid = *slots[slot].grid;
  if (is_followed && has_stored_halo(grid)) return copy_of(slot, *contents[slot]);
  std::shared_ptr<Slab> next = fresh(slot);
  if (std::exchange(next->halo_of, slot) != slot)
    copy_stored_halo(grid, next->array, contents[slot]->array);
  return next;
}

Contents Sweep::state(std::span<const int> chosen) const {
  Contents some(contents.size());
  for (const int slot : chosen) some[slot] = contents[slot];
  return some;
}

void Sweep::restore(const Contents& earlier) {
  for (std::size_t slot = 0; slot < earlier.size(); ++slot) {
    const std::shared_ptr<Slab>& slab = earlier[slot];
    if (slab == nullptr) continue;
    contents[slot] = slab;
    if (!is_followed && !slab->is_borrowed && std::ranges::count(own_, slab) == 0)
      own_.push_back(slab);
  }
}

Sweep::Plan& Sweep::plan_for(const Stage& stage) {
  if (const auto found = plans_.find(&stage); found != plans_.end()) return found->second;
  std::vector<const GridLayout*> grids;
  for (const std::vector<int>* list : {&stage.inputs, &stage.outputs}) {
    for (const int slot : *list)
      grids.push_back((stage.is_wide() ? slots[slot].wide : slots[slot].grid).get());
  }
  return plans_.emplace(&stage, Plan{{*stage.stencil, std::move(grids)}}).first->second;
}

std::pair<std::shared_ptr<Schedule>, int> Sweep::next_pass(Plan& plan, std::int64_t left) const {
  const auto schedule_for = [&](int most) {
    std::shared_ptr<Schedule>& schedule = plan.schedules[most];
    if (schedule == nullptr) schedule = plan.stepping.schedule(most);
    return schedule;
  };
  if (left == 1 || is_followed) return {schedule_for(1), 1};
  std::shared_ptr<Schedule> schedule = schedule_for(
      static_cast<int>(std::min<std::int64_t>(plan.stepping.deepest_pass(), longest_)));
  int steps = static_cast<int>(std::min<std::int64_t>(schedule->steps, left));
  // Other ranks may have a device whose schedule does not.
  if (schedule->takes_fewer && plan.stepping.geometry().comm.size() == 1) return {schedule, steps};
  if (steps > unit_ && steps < left) steps -= steps % unit_;
  if (steps != schedule->steps) schedule = schedule_for(steps);
  return {schedule, schedule->steps};
}

int Sweep::depth(const Stage& stage) { return next_pass(plan_for(stage), longest_).second; }

void Sweep::run(const Stage& stage, std::int64_t steps, std::vector<Contents>* history) {
  if (!is_followed) return take_passes(stage, steps, history, nullptr);
  for (std::int64_t step = 0; step < steps; ++step) take_followed_step(stage, history);
}

void Sweep::run_into(const Stage& stage, std::int64_t steps, const Contents& targets) {
  take_passes(stage, steps, nullptr, &targets);
}

void Sweep::take_followed_step(const Stage& stage, std::vector<Contents>* history) {
  const Recipe& recipe = stage.stencil->recipe;
  if (recipe.feeds > 0) {
    restore(history->back());
    history->pop_back();
  }
  std::vector<Slot> own;
  Contents arrays;
  const auto add = [&](int slot, std::shared_ptr<Slab> slab) {
    own.push_back(slots[slot]);
    if (stage.is_wide()) own.back().grid = slots[slot].wide;
    arrays.push_back(std::move(slab));
  };
  for (const int slot : stage.inputs) add(slot, contents[slot]);
  for (int k = 0; k < std::ssize(stage.outputs); ++k) {
    const int slot = stage.outputs[k];
    add(slot, contents[slot] = k < recipe.updated() ? next_state(slot) : fresh(slot));
  }
  perform_steps(stage.stencil, std::move(own), arrays, 1);
  if (history != nullptr && recipe.taps > 0)
    history->push_back(state(std::span(stage.outputs).last(recipe.taps)));
}

void Sweep::take_passes(const Stage& stage, std::int64_t steps, std::vector<Contents>* history,
                        const Contents* targets) {
  const Recipe& recipe = stage.stencil->recipe;
  Plan& plan = plan_for(stage);
  for (std::int64_t left = steps; left > 0;) {
    if (steps > 1 && plan.stepping.geometry().comm.size() == 1) check_interruption();
    const auto [schedule, count] = next_pass(plan, left);
    if (left == steps) stage.stencil->set_latest(schedule);
    left -= count;
    const bool has_series = history != nullptr && recipe.has_series();
    std::vector<Contents> series(has_series ? count : 0, Contents(contents.size()));
    for (int step = 0; step < count && has_series && recipe.feeds > 0; ++step) {
      series[step] = std::move(history->back());
      history->pop_back();
    }
    pass(stage, plan, *schedule, series, count, left == 0 ? targets : nullptr);
    if (has_series && recipe.taps > 0)
      history->insert(history->end(), series.begin(), series.end());
  }
}

void Sweep::pass(const Stage& stage, const Plan& plan, Schedule& schedule,
                 std::span<Contents> series, int steps, const Contents* targets) {
  const Recipe& recipe = stage.stencil->recipe;
  std::vector<Argument> arguments;
  std::vector<Halo> halos;
  const auto is_overwritten = [&](const Slab& slab) {
    return targets != nullptr && std::ranges::any_of(stage.outputs, [&](int slot) {
             return share_bytes((*targets)[slot]->array, slab.array);
           });
  };
  const auto add_input = [&](int k, std::shared_ptr<Slab>& slab) {
    const Slot& slot = slots[stage.inputs[k]];
    if (slab == nullptr)
      return arguments.push_back(slot.value.argument(recipe.program.arrays[k].element));
    const auto halo = [&] { return plan.stepping.halo(k, slab->array, schedule, steps); };
    const bool fills = slot.grid != nullptr && lacks(*slab, halo());
    if (slab->is_borrowed && (fills || is_overwritten(*slab)))
      slab = copy_of(stage.inputs[k], *slab);
    if (fills) {
      slab->filled = halos.emplace_back(halo()).width;
      slab->wraps = wrapping_axes(halos.back());
    }
    arguments.push_back({.kind = Argument::Kind::array, .array = &slab->array});
  };
  const auto add_output = [&](const std::shared_ptr<Slab>& slab) {
    arguments.push_back({.kind = Argument::Kind::array, .array = &slab->array});
  };

  Contents results(contents.size());
  for (int step = 0; step < std::max<int>(static_cast<int>(series.size()), 1); ++step) {
    for (int k = 0; k < std::ssize(stage.inputs); ++k) {
      if (!series.empty() && recipe.is_feed(k)) {
        add_input(k, series[step][stage.inputs[k]]);
      } else if (step == 0) {
        add_input(k, contents[stage.inputs[k]]);
      }
    }
    for (int k = 0; k < std::ssize(stage.outputs); ++k) {
      const int slot = stage.outputs[k];
      const bool is_state = k < recipe.updated() && stage.reads(slot);
      if (!series.empty() && !is_state) {
        add_output(series[step][slot] = fresh(slot));
      } else if (step == 0) {
        add_output(results[slot] = targets != nullptr ? (*targets)[slot]
                                   : is_state         ? next_state(slot)
                                                      : fresh(slot));
      }
    }
  }
  plan.stepping.run(schedule, steps, halos, arguments);
  restore(results);
}

}  // namespace lanewise::detail::grid
