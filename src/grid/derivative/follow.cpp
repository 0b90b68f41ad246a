#include "grid/derivative/follow.hpp"

#include <numeric>

#include "gradient/marks.hpp"
#include "grid/derivative/cell.hpp"
#include "grid/derivative/ports.hpp"
#include "grid/derivative/steps.hpp"
#include "grid/exchange.hpp"
#include "lanewise/tensor/creation.hpp"

namespace lanewise::detail::grid {
namespace {

using gradient::Operand;
using gradient::Ports;

/// Filling a halo is linear but for the constants, and folding it back is the transpose.
class Exchange final : public gradient::Operation {
 public:
  Exchange(GridLayout grid, bool folds) : grid_(std::move(grid)), folds_(folds) {}

  static void apply(const GridLayout& grid, bool folds, const Tensor& whole) {
    const Operand operand{whole, true};
    gradient::perform(std::make_shared<Exchange>(grid, folds), {&operand, 1});
  }

  bool is_collective() const override { return grid_.comm.size() > 1; }

  std::vector<Tensor> run(std::span<const Operand> operands) const override {
    const Halo halo{&grid_, operands[0].view.evaluated(), grid_.halo, grid_.edges};
    if (folds_) {
      fold_halo(halo);
      return_halo(halo);
    } else {
      exchange_halos({&halo, 1}, [] {});
      fill_halos({&halo, 1});
    }
    return {};
  }

  gradient::Flow flow(gradient::Mode /*mode*/, const Ports& active) const override {
    return {on_any_rank(grid_.comm, active)};
  }

  std::vector<Tensor> push(gradient::Forward& step) const override {
    apply(without_constants(grid_), folds_, step.in_place(0));
    return step.run();
  }

  void pull(gradient::Backward& step) const override {
    apply(without_constants(grid_), !folds_, step.in_place(0));
  }

 private:
  GridLayout grid_;
  bool folds_;
};

class Gather final : public gradient::Operation {
 public:
  explicit Gather(Communicator comm) : comm_(std::move(comm)) {}

  bool is_collective() const override { return true; }

  std::vector<Tensor> run(std::span<const Operand> operands) const override {
    return {gather_parts(operands[0].view, comm_)};
  }

  gradient::Flow flow(gradient::Mode /*mode*/, const Ports& active) const override {
    return {{false, on_any_rank(comm_, active)[0]}};
  }

  std::vector<Tensor> push(gradient::Forward& step) const override {
    const std::optional<gradient::Change> own = step.tangent(0);
    const Tensor tangent = own ? own->values : zeros_like(step.operands()[0].view);
    step.set(1, {perform_gather(tangent, comm_), gradient::Gaps::masked});
    return step.run();
  }

  // Every rank has used this rank's part.
  void pull(gradient::Backward& step) const override {
    const Tensor all = all_reduce(step.in_place(1), Reduce::sum, comm_);
    if (step.is_wanted(0)) step.add(0, {all(comm_.rank()), gradient::Gaps::masked});
  }

 private:
  Communicator comm_;
};

Slot slot_of(const StencilArgument& argument) {
  if (argument.grid != nullptr) return {std::make_shared<GridLayout>(*argument.grid)};
  return {.value = HostValue(argument.value)};
}

/// The stencil for an `advance` in which an updated grid is also a later argument.
std::shared_ptr<StencilState> without_aliases(StencilState& stencil, const Call& call) {
  std::vector<int> same(call.arguments.size());
  std::iota(same.begin(), same.end(), 0);
  std::string key;
  for (const int field : call.recipe.fields) {
    const auto found = std::ranges::find(call.targets, call.arguments[field].grid);
    if (found != call.targets.end()) same[field] = call.recipe.fields[found - call.targets.begin()];
    if (same[field] != field) add_to_key(key, 'm', field, same[field]);
  }
  if (key.empty()) return stencil.shared_from_this();
  return stencil.derived<StencilState>(
      key, [&] { return std::make_shared<StencilState>(with_fields_merged(call.recipe, same)); });
}

}  // namespace

bool is_followed(const GridState& grid) {
  if (grid.comm.size() > 1 && is_watched()) return true;
  return observer() != nullptr && gradient::is_followed(*grid.cells().allocation);
}

bool is_followed(const Call& call) {
  if (observer() == nullptr) return false;
  const auto is_one = [](const StencilArgument& argument) {
    const ArrayRef* array = argument.value.array;
    return argument.grid != nullptr ? is_followed(*argument.grid)
                                    : array != nullptr && gradient::is_followed(*array->allocation);
  };
  return std::ranges::any_of(call.arguments, is_one) ||
         std::ranges::any_of(call.targets,
                             [](const GridState* grid) { return is_followed(*grid); });
}

void perform_call(StencilState& stencil, const Call& call, std::int64_t steps) {
  if (steps == 0 || call.geometry().interior().is_empty()) return;
  std::vector<Slot> slots;
  Contents contents;
  bool reads_target = false;  // As a value, which each step must then see anew.
  for (const StencilArgument& argument : call.arguments) {
    slots.push_back(slot_of(argument));
    const ArrayRef* array = argument.value.array;
    contents.push_back(argument.grid != nullptr ? borrow(argument.grid->cells())
                       : array != nullptr       ? borrow(*array)
                                                : nullptr);
    for (const GridState* target : call.targets)
      reads_target = reads_target || (array != nullptr && share_bytes(*array, target->cells()));
  }
  if (steps > 1 && !reads_target)
    return perform_steps(without_aliases(stencil, call), std::move(slots), contents, steps);
  for (GridState* target : call.targets) {
    slots.push_back(slot_of({target}));
    contents.push_back(borrow(target->cells()));
  }
  for (std::int64_t step = 0; step < steps; ++step)
    perform_steps(stencil.shared_from_this(), slots, contents, 1);
}

void perform_exchange(const GridState& grid) {
  Exchange::apply(grid, false, gradient::as_scalars(grid.cells(), grid.type));
}

Tensor perform_gather(const Tensor& x, const Communicator& comm) {
  const Operand operand{x};
  return gradient::perform(std::make_shared<Gather>(comm), {&operand, 1})[0];
}

}  // namespace lanewise::detail::grid
