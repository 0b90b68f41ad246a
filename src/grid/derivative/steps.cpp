// Its operands are whole arrays, margins included, so that their derivatives are laid out alike.
#include "grid/derivative/steps.hpp"

#include <numeric>

#include "core/report.hpp"
#include "gradient/operation.hpp"
#include "grid/derivative/ports.hpp"
#include "grid/derivative/reversal.hpp"
#include "grid/ranks.hpp"
#include "grid/whole.hpp"
#include "lanewise/tensor/elementwise.hpp"
#include "lanewise/tensor/reductions.hpp"
#include "runtime/work/transfers.hpp"

namespace lanewise::detail::grid {
namespace {

using gradient::Operand;

/// The cells whose values a stencil reads: the interior, and the stored sides of the halo.
Box read_box(const GridLayout& grid, const Triple& radius) {
  Box box = grid.interior();
  for (const int axis : axes) {
    const auto beyond = [&](int side) {
      const bool is_stored =
          rule_of(side_of(grid.edges, axis, side)).kind == BoundaryRule::Kind::stored;
      return is_stored && grid.is_outermost(axis, side) ? radius[axis] : 0;
    };
    box.begin[axis] -= beyond(0);
    box.end[axis] += beyond(1);
  }
  return box;
}

class Steps final : public gradient::Operation {
 public:
  Steps(std::shared_ptr<StencilState> stencil, std::vector<Slot> slots, SlotPorts ports,
        std::int64_t steps, std::shared_ptr<const Adjoint> adjoint = nullptr)
      : stage_{std::move(stencil), std::vector<int>(ports.parameter_count()), {}},
        recipe_(stage_.stencil->recipe),
        slots_(std::move(slots)),
        ports_(std::move(ports)),
        steps_(steps),
        adjoint_(std::move(adjoint)) {
    std::iota(stage_.inputs.begin(), stage_.inputs.end(), 0);
    for (int k = 0; k < std::ssize(recipe_.results); ++k)
      stage_.outputs.push_back(steps > 1 ? recipe_.fields[k] : recipe_.program.parameter_count + k);
  }

  std::vector<Operand> operands(const Contents& contents) const {
    return ports_.operands(contents, stage_.outputs);
  }

  bool is_collective() const override { return geometry().comm.size() > 1; }

  std::shared_ptr<const Operation> for_tape(const gradient::Ports& active) const override {
    if (steps_ == 1) return nullptr;
    return std::make_shared<Steps>(stage_.stencil, slots_, ports_, steps_,
                                   adjoint_for(ports_.agreed(active)));
  }

  std::vector<Tensor> run(std::span<const Operand> operands) const override {
    const Contents contents = ports_.contents(operands);
    if (adjoint_ == nullptr) {
      Sweep(slots_, contents, steps_).run_into(stage_, steps_, contents);
      return {};
    }
    std::vector<Contents> made =
        Reversal(*adjoint_, slots_, contents, steps_).run_forward(stage_, contents);
    const std::lock_guard lock(mutex_);
    checkpoints_ = std::move(made);
    return {};
  }

  gradient::Flow flow(gradient::Mode mode, const gradient::Ports& given) const override {
    const std::vector<bool> active = ports_.agreed(given);
    const Activity activity = activity_for(active);
    gradient::Flow flow{gradient::Ports(given.size()), gradient::Ports(given.size())};
    for (std::size_t k = 0; k < stage_.outputs.size(); ++k) {
      const int slot = stage_.outputs[k];
      flow.carries[ports_[slot]] = activity.results[k] || active[slot];
    }
    if (mode == gradient::Mode::forward || !activity.has_results()) return flow;
    const std::shared_ptr<const Adjoint> adjoint = adjoint_for(active);
    for (const int slot : stage_.inputs) {
      if (ports_[slot] >= 0) flow.keeps[ports_[slot]] = adjoint->reads(slot) || is_pooled(slot);
    }
    return flow;
  }

  std::vector<Tensor> push(gradient::Forward& step) const override {
    const std::vector<bool> active =
        ports_.agreed(ports_.flags([&](int port) { return step.tangent(port).has_value(); }));
    const Activity activity = activity_for(active);
    if (activity.has_results()) push_tangents(step, active, activity);
    for (std::size_t k = 0; k < stage_.outputs.size(); ++k) {
      const int slot = stage_.outputs[k];
      if (active[slot] && !activity.results[k]) clear_interior(step.in_place(ports_[slot]), slot);
    }
    return step.run();
  }

  void pull(gradient::Backward& step) const override {
    const std::vector<bool> active =
        ports_.agreed(ports_.flags([&](int port) { return step.is_wanted(port); }));
    const Activity activity = activity_for(active);
    for (std::size_t k = 0; k < stage_.outputs.size(); ++k) {
      const int slot = stage_.outputs[k];
      if (active[slot] && !activity.results[k]) clear_interior(step.in_place(ports_[slot]), slot);
    }
    if (!activity.has_results()) return;
    const std::shared_ptr<const Adjoint> adjoint = adjoint_for(active);
    const Contents sums = pull_back(step, *adjoint);
    for (const Adjoint::Sum& sum : adjoint->sums) {
      const int port = ports_[sum.parameter];
      if (is_pooled(sum.parameter)) require_one_value(step, sum.parameter);
      if (step.is_wanted(port)) add_sum(step.in_place(port), sum, *sums[sum.slot]);
    }
  }

 private:
  const GridLayout& geometry() const { return geometry_of(slots_); }
  CellFunction cell() const { return {recipe_, geometry().rank, steps_ > 1}; }

  /// Whether it is a value whose gradient must not depend on the split. The first rank then gets
  /// all of that, so the ranks' gradients add up exactly.
  bool is_pooled(int slot) const { return is_reproducible_ && !recipe_.is_field(slot); }

  void require_one_value(gradient::Backward& step, int slot) const {
    const Communicator& comm = geometry().comm;
    if (comm.size() == 1) return;
    std::string bytes;
    if (step.is_wanted(ports_[slot])) {
      const Unobserved unobserved;
      const Tensor value = step.kept(ports_[slot]);
      bytes.resize(value.size() * size_of(value.dtype()));
      value.read_host({bytes.data(), value.dtype(), Layout::contiguous(value.shape())});
    }
    if (comm.ranks()->agree_on(bytes)) return;
    throw Unsupported(
        fmt::format("{} cannot have a reproducible gradient by {}, which differs between ranks.",
                    recipe_.describe(), recipe_.program.arrays[slot].name),
        "give all ranks the same value, or make it a grid.");
  }

  std::string key_for(char purpose, const std::vector<bool>& active) const {
    std::string key;
    add_to_key(key, purpose, geometry().rank, steps_ > 1);
    for (const int slot : stage_.inputs) key.push_back(active[slot] ? '1' : '0');
    return key;
  }

  Activity activity_for(std::vector<bool> active) const {
    active.resize(stage_.inputs.size());
    return *stage_.stencil->derived<Activity>(
        key_for('a', active), [&] { return std::make_shared<Activity>(cell().activity(active)); });
  }

  std::shared_ptr<const Adjoint> adjoint_for(const std::vector<bool>& active) const {
    std::vector<const GridLayout*> grids;
    for (const int slot : stage_.inputs) grids.push_back(slots_[slot].grid.get());
    grids.push_back(&geometry());
    const Activity activity = activity_for(active);
    if (!activity.has_results()) return nullptr;
    const Readers readers(recipe_, activity, grids);
    const auto adjoint = stage_.stencil->derived<Adjoint>(
        key_for('r', active) + readers.key(),
        [&] { return std::make_shared<Adjoint>(cell(), activity, readers); });
    for (const int axis : axes) {
      if (!geometry().is_split(axis) ||
          adjoint->radius()[axis] <= geometry().partition.smallest()[axis])
        continue;
      throw NotDifferentiable(
          fmt::format("{} has both periodic and stored sides on an axis that is split, and its "
                      "gradient needs {} cells of that axis on each rank.",
                      recipe_.describe(), adjoint->radius()[axis]),
          "use fewer ranks, or a larger grid.");
    }
    return adjoint;
  }

  void clear_interior(const Tensor& whole, int slot) const {
    const GridLayout& grid = *slots_[slot].grid;
    part_of(whole, grid, grid.interior()).assign(0);
  }

  void push_tangents(gradient::Forward& step, const std::vector<bool>& active,
                     const Activity& activity) const {
    const auto stage = stage_.stencil->derived<Stage>(
        key_for('t', active), [&] { return std::make_shared<Stage>(cell().tangent(activity)); });
    const auto first_tangent = static_cast<int>(stage_.inputs.size() + stage_.outputs.size());
    const Contents values = ports_.contents(step.operands());
    std::vector<Slot> slots;
    Contents contents;
    const auto add = [&](int own) {
      const int slot = own % first_tangent;
      const bool is_written = std::ranges::count(stage->outputs, own) != 0;
      slots.push_back(slots_[slot]);
      if (own == slot) {
        contents.push_back(is_written ? borrow(duplicate(values[slot]->array)) : values[slot]);
        return;
      }
      if (slots.back().grid != nullptr)
        slots.back().grid = std::make_shared<GridLayout>(without_constants(*slots.back().grid));
      contents.push_back(is_written ? ports_.slab(slot, step.in_place(ports_[slot]))
                                    : ports_.tangent(slot, step));
    };
    std::ranges::for_each(stage->inputs, add);
    if (steps_ == 1) std::ranges::for_each(stage->outputs, add);
    perform_steps(stage->stencil, std::move(slots), contents, steps_);
  }

  /// Takes the cotangents out of the targets, and gives the sums.
  Contents pull_back(gradient::Backward& step, const Adjoint& adjoint) const {
    Contents kept(slots_.size());
    for (const int slot : stage_.inputs) {
      if (ports_[slot] >= 0 && adjoint.reads(slot))
        kept[slot] = ports_.slab(slot, step.kept(ports_[slot]));
    }
    Reversal reversal(adjoint, slots_, std::move(kept), steps_);
    Sweep& sweep = reversal.sweep;
    for (const Adjoint::Sum& sum : adjoint.sums) {
      if (steps_ == 1) break;
      sweep.contents[sum.slot] = sweep.fresh(sum.slot);
      const bool is_seed = std::ranges::count(adjoint.seeds, sum.slot) != 0;
      if (!is_seed || adjoint.readers.inset != Triple{})
        clear_array(sweep.contents[sum.slot]->array);
    }
    for (std::size_t k = 0; k < adjoint.seeds.size(); ++k) {
      const int seed = adjoint.seeds[k];
      if (seed < 0) continue;
      if (steps_ == 1) sweep.contents[seed] = sweep.fresh(seed);
      const int slot = stage_.outputs[k];
      const Box box = geometry().interior();
      const Tensor given = part_of(step.in_place(ports_[slot]), *slots_[slot].grid, box);
      part_of(sweep.contents[seed]->array, *sweep.slots[seed].grid, box).assign(given);
      given.assign(0);
    }
    // Only the first pull finds them, and they carry no derivative for one that is followed.
    std::vector<Contents> checkpoints;
    if (const std::lock_guard lock(mutex_); !sweep.is_followed) checkpoints.swap(checkpoints_);
    reversal.run_back(std::move(checkpoints));
    if (steps_ > 1) stage_.stencil->set_latest_to_that_of(adjoint.back.back().stencil);

    Contents sums(sweep.contents.size());
    for (const Adjoint::Sum& sum : adjoint.sums) {
      const Box box = box_of(sum.parameter);
      sums[sum.slot] =
          borrow(sweep.slots[sum.slot].grid->part(sweep.contents[sum.slot]->array, box));
    }
    return sums;
  }

  Box box_of(int parameter) const {
    return recipe_.is_field(parameter)
               ? read_box(*slots_[parameter].grid, recipe_.radius[parameter])
               : geometry().interior();
  }

  void add_sum(const Tensor& cotangent, const Adjoint::Sum& sum, const Slab& cells) const {
    const Tensor terms = gradient::as_scalars(cells.array, cells.array.element->fields[0].type);
    const ElementType& element = recipe_.program.arrays[sum.parameter].element;
    if (recipe_.is_field(sum.parameter)) {
      const Tensor target = part_of(cotangent, *slots_[sum.parameter].grid, box_of(sum.parameter));
      target += astype(terms, target.dtype());
      return;
    }
    const Field& field = element.fields[sum.field];
    const Tensor target =
        element.is_scalar() ? cotangent : cotangent(ellipsis, field.offset / size_of(field.type));
    const Communicator& comm = geometry().comm;
    const Tensor total =
        is_pooled(sum.parameter) ? sum_over_ranks(terms, terms.rank(), comm) : lanewise::sum(terms);
    if (!is_pooled(sum.parameter) || comm.rank() == 0) target += astype(total, field.type);
  }

  Stage stage_;
  const Recipe& recipe_;
  std::vector<Slot> slots_;
  SlotPorts ports_;
  std::int64_t steps_;
  bool is_reproducible_ = is_reproducible();
  /// Set in a tape's own copy, which stores checkpoints as it runs.
  std::shared_ptr<const Adjoint> adjoint_;
  mutable std::mutex mutex_;
  mutable std::vector<Contents> checkpoints_;
};

}  // namespace

void perform_steps(const std::shared_ptr<StencilState>& stencil, std::vector<Slot> slots,
                   const Contents& contents, std::int64_t steps) {
  SlotPorts ports(stencil->recipe, slots, contents);
  const auto operation =
      std::make_shared<Steps>(stencil, std::move(slots), std::move(ports), steps);
  gradient::perform(operation, operation->operands(contents));
}

}  // namespace lanewise::detail::grid
