#include "tensor/schedule/body.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <utility>

namespace lanewise::detail::tensor {
namespace {

using Role = Axis::Role;

double work_in(const Step& step) {
  switch (step.kind) {
    case StepKind::number:
    case StepKind::after:
    case StepKind::part: return 0;
    case StepKind::load: return work_of_a_load;
    case StepKind::compute: return work_of(step.function, step.operand_type);
    case StepKind::reduce: return work_of(step.method) * step.element_operands();
    default: return 2;
  }
}

}  // namespace

std::vector<int> Body::axes_in(Role role) const {
  std::vector<int> found;
  for (int axis = 0; axis < std::ssize(axes); ++axis) {
    if (axes[axis].role == role) found.push_back(axis);
  }
  return found;
}

AxisSet Body::set_of(Role role) const {
  AxisSet set = 0;
  for (int axis = 0; axis < std::ssize(axes); ++axis) {
    if (axes[axis].role != role) continue;
    set |= only(axis);
    for (const int digit : axes[axis].digits) set |= only(digit);
  }
  return set;
}

std::int64_t Body::size_of(Role role) const {
  std::int64_t size = 1;
  for (const Axis& axis : axes) size *= axis.role == role ? axis.size : 1;
  return size;
}

double Body::elements() const {
  return static_cast<double>(size_of(Role::kept)) * static_cast<double>(size_of(Role::reduced));
}

bool Body::is_small() const {
  return elements() * static_cast<double>(std::max<std::size_t>(stores.size(), 1)) < small_kernel &&
         size_of(Role::inner) == 1;
}

Box Body::box() const {
  Box all;
  for (std::size_t axis = 0; axis < axes.size(); ++axis) all.high[axis] = axes[axis].size - 1;
  return all;
}

bool Body::has_phases() const {
  return std::ranges::any_of(steps,
                             [](const Step& step) { return step.is_across() && step.phase > 1; }) ||
         std::ranges::any_of(stores,
                             [](const Store& store) { return store.is_full && store.phase > 0; });
}

double Body::work(AxisSet with, AxisSet without) const {
  const AxisSet reduced = set_of(Role::reduced);
  double total = 0;
  for (const Step& step : steps) {
    const AxisSet used = step.axes | (step.is_across() ? reduced : 0);
    if ((used & with) == with && (used & without) == 0) total += work_in(step);
  }
  return total;
}

double Body::code(const Machine& machine, double most) const {
  constexpr double code_of_a_merge = 10;
  double total = 0;
  std::vector<bool> is_known(steps.size());
  std::vector<int> known;
  const auto count = [&](const auto& self, int number) -> void {
    if (is_known[number] || total > most) return;
    const Step& step = steps[number];
    for (const int operand : step.certain_operands()) self(self, operand);
    for (const int operand : step.operands) {
      const std::size_t outside = known.size();
      self(self, operand);
      for (; known.size() > outside; known.pop_back()) is_known[known.back()] = false;
    }
    total += step.is_across()                 ? code_of_a_merge
             : step.kind == StepKind::compute ? machine.code_of(step.function, step.operand_type)
                                              : 1;
    is_known[known.emplace_back(number)] = true;
  };
  for (const Store& store : stores) count(count, store.value);
  return total;
}

std::vector<Access> Body::accesses() const {
  std::vector<Access> all;
  const auto note = [&](int array, int place, int step, DType type, AxisSet along) {
    double bytes = lanewise::size_of(type);
    for (int axis = 0; axis < std::ssize(axes); ++axis)
      bytes *= (along & only(axis)) != 0 ? static_cast<double>(axes[axis].size) : 1;
    all.push_back({array, place, step, lanewise::size_of(type), bytes});
  };
  for (const Store& store : stores)
    note(store.array, store.place, -1, steps[store.value].type, places[store.place].index.axes());
  for (int k = 0; k < std::ssize(steps); ++k) {
    if (steps[k].kind == StepKind::load)
      note(steps[k].item, steps[k].place, k, steps[k].type, steps[k].axes);
  }
  return all;
}

std::vector<bool> Body::speculative_steps() const {
  std::vector<bool> is_speculative(steps.size());
  for (int k = static_cast<int>(steps.size()) - 1; k >= 0; --k) {
    const Step& step = steps[k];
    if (step.kind == StepKind::choose && step.item != 0)
      is_speculative[step.operands[step.item]] = true;
    // A reduction across the kernel is computed at the kernel's own indices.
    if (!is_speculative[k] || step.is_across()) continue;
    for (const int operand : step.operands) is_speculative[operand] = true;
  }
  return is_speculative;
}

int Body::add(Axis axis) {
  auto free = std::ranges::find_if(
      axes, [](const Axis& each) { return each.role == Role::none && each.size == 1; });
  if (free == axes.end()) free = axes.insert(free, axis);
  *free = std::move(axis);
  return static_cast<int>(free - axes.begin());
}

int Body::add(Step step) {
  steps.push_back(std::move(step));
  return static_cast<int>(steps.size()) - 1;
}

int Body::add(const Place& place) {
  places.push_back(place);
  return static_cast<int>(places.size()) - 1;
}

void Body::annotate() {
  const std::vector<Step> old_steps = std::exchange(steps, {});
  const std::vector<Place> old_places = std::exchange(places, {});
  const AxisSet reduced = set_of(Role::reduced);
  std::vector<int> renamed(old_steps.size(), -1);
  const auto keep = [&](const auto& self, int old) -> int {
    if (renamed[old] >= 0) return renamed[old];
    Step step = old_steps[old];
    step.axes = step.place >= 0 ? old_places[step.place].index.axes() : 0;
    step.phase = 0;
    for (int& operand : step.operands) {
      operand = self(self, operand);
      step.axes |= steps[operand].axes;
      step.phase = std::max(step.phase, steps[operand].phase);
    }
    if (step.place >= 0) step.place = add(old_places[step.place]);
    if (step.is_across()) {
      step.axes = (step.axes & ~reduced) | (chunk_axis >= 0 ? only(chunk_axis) : 0);
      ++step.phase;
    } else if (step.kind == StepKind::reduce && step.axis != Step::listed) {
      step.axes &= ~only(step.axis);
    }
    return renamed[old] = add(std::move(step));
  };
  for (Store& store : stores) {
    store.value = keep(keep, store.value);
    store.place = add(old_places[store.place]);
    store.phase = steps[store.value].phase;
  }
}

std::optional<Affine> shift_between(const Place& anchor, const Place& place) {
  constexpr std::int64_t furthest = 8;
  const auto& by = anchor.index.by;
  if (by != place.index.by || anchor.picked != place.picked) return std::nullopt;
  Affine shift{.start = place.index.start - anchor.index.start};
  std::array<int, max_axes> order;
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, std::greater(), [&](int axis) { return std::abs(by[axis]); });
  for (const int axis : order) {
    const std::int64_t stride = std::abs(by[axis]);
    if (stride <= furthest || std::abs(shift.start) <= furthest) break;
    const std::int64_t steps = (std::abs(shift.start) + stride / 2) / stride;
    if (steps > furthest) continue;
    shift.by[axis] = (shift.start < 0) == (by[axis] < 0) ? steps : -steps;
    shift.start -= shift.by[axis] * by[axis];
  }
  if (std::abs(shift.start) > furthest) return std::nullopt;
  return shift;
}

}  // namespace lanewise::detail::tensor
