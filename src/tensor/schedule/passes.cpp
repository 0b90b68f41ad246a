#include "tensor/schedule/passes.hpp"

#include <algorithm>
#include <utility>

#include "tensor/graph/counts.hpp"

namespace lanewise::detail::tensor {

Body split_passes(Body& first, std::vector<int> order, AxisSet unfinished,
                  std::vector<ArrayInfo>& arrays) {
  Body second = first;
  second.chunk_axis = -1;
  for (int number = 0; number < std::ssize(second.axes); ++number) {
    Axis& axis = second.axes[number];
    const bool stays = std::ranges::count(order, number) != 0 || axis.role == Axis::Role::inner;
    axis = stays ? Axis{axis.size, axis.role} : Axis{1, Axis::Role::none};
    if ((unfinished & only(number)) != 0) axis.role = Axis::Role::reduced;
  }
  std::erase_if(first.stores, [](const Store& store) { return !store.is_full; });
  std::erase_if(second.stores, [](const Store& store) { return store.is_full; });

  // One array takes every part of every state, because WebGPU has few bindings.
  ArrayInfo states{uint32, 0};
  for (const Step& step : first.steps) {
    if (step.is_across() && (size_of(step.method.type) == 8 || step.type == int64))
      states.type = uint64;
  }
  const int array = static_cast<int>(arrays.size());
  Place place;
  std::int64_t count = 1;
  for (auto axis = order.rbegin(); axis != order.rend(); count *= first.axes[*axis++].size)
    place.index.by[*axis] = first.axes[*axis].size != 1 ? count : 0;
  for (int k = 0, end = static_cast<int>(first.steps.size()); k < end; ++k) {
    if (!first.steps[k].is_across()) continue;
    std::vector<int> operands;
    for (int part = 0; part < second.steps[k].method.parts; ++part) {
      place.index.start = std::exchange(states.size, states.size + divide_up(count, 4) * 4);
      const int word =
          first.add({.kind = StepKind::part, .type = states.type, .operands = {k}, .item = part});
      first.stores.push_back({array, first.add(place), word, false});
      operands.push_back(second.add({.kind = StepKind::load,
                                     .type = states.type,
                                     .item = array,
                                     .place = second.add(place)}));
    }
    Step& merging = second.steps[k];
    operands.insert(operands.end(), merging.operands.end() - merging.item, merging.operands.end());
    merging.operands = std::move(operands);
    merging.takes_states = true;
  }
  arrays.push_back(states);
  first.annotate();
  second.annotate();
  return second;
}

}  // namespace lanewise::detail::tensor
