// A number is part of the code only where that buys speed, and it has few values: a stride of a few
// elements, an offset's remainder in a vector, and the distance between a stencil's loads.
#include "tensor/schedule/parameters.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <map>

#include "passes/facts.hpp"
#include "tensor/schedule/arrangement.hpp"

namespace lanewise::detail::tensor {
namespace {

/// Its position in a list, which it joins if it is new.
int number_in(std::vector<int>& list, int item) {
  if (std::ranges::count(list, item) == 0) list.push_back(item);
  return static_cast<int>(std::ranges::find(list, item) - list.begin());
}

class Parametriser {
 public:
  Parametriser(const Tiled& tiled, const std::vector<ArrayInfo>& arrays, const Machine& machine,
               Launch& launch)
      : tiled_(tiled),
        body_(tiled.body),
        arrays_(arrays),
        machine_(machine),
        launch_(launch),
        is_small_(body_.is_small()) {}

  void run() {
    launch_.group = tiled_.group;
    launch_.counts = tiled_.counts;
    form_.tiling = tiled_.tiling;
    std::int64_t inner_tiles = 1;
    for (const int axis : tiled_.tiling.inner) inner_tiles *= body_.axes[axis].tiles();
    form_.is_wide = needs_wide_indices(inner_tiles);
    form_.inner_tiles = parameter(inner_tiles);
    if (body_.chunk_axis >= 0) form_.chunk_tiles = parameter(tiled_.chunk_tiles);
    for (const Axis& axis : body_.axes) form_.axes.push_back(form_of(axis));

    for (const Store& store : body_.stores) number_in(launch_.written, store.array);
    for (const Step& step : body_.steps) {
      if (step.kind == StepKind::load && std::ranges::count(launch_.written, step.item) == 0)
        number_in(launch_.read, step.item);
    }
    int last_phase = 0;
    for (const Step& step : body_.steps)
      last_phase = std::max(last_phase, step.is_across() ? step.phase - 1 : 0);
    for (const Store& store : body_.stores)
      last_phase = std::max(last_phase, store.is_full ? store.phase : 0);
    for (Store store : body_.stores) {
      const auto reads_it = [&](const Step& step) {
        return step.kind == StepKind::load && step.item == store.array;
      };
      if (store.is_full && std::ranges::any_of(body_.steps, reads_it)) store.phase = last_phase;
      store.place = add_place(store.place, store.array, false);
      store.array = argument_for(store.array);
      form_.stores.push_back(store);
    }
    const std::vector<bool> is_speculative = body_.speculative_steps();
    for (std::size_t k = 0; k < body_.steps.size(); ++k)
      add_step(body_.steps[k], is_speculative[k]);
  }

 private:
  struct Known {
    int array, place;
    PlaceForm form;
  };

  bool needs_wide_indices(std::int64_t tiles) const {
    const Box box = body_.box();
    std::int64_t largest = tiles;
    for (const Axis& axis : body_.axes) largest = std::max(largest, axis.size);
    for (const Place& place : body_.places)
      largest = std::max({largest, -place.index.least(box), place.index.greatest(box)});
    for (const Access& access : body_.accesses())
      largest = std::max(largest, arrays_[access.array].size);
    return largest > narrow_index_limit / 2;
  }

  int parameter(std::int64_t value) {
    launch_.sizes.emplace_back(form_.is_wide ? int64 : int32, static_cast<Bits>(value));
    return static_cast<int>(launch_.sizes.size()) - 1;
  }

  AxisForm form_of(const Axis& axis) {
    if (axis.role == Axis::Role::none && axis.size == 1) return {};
    const bool relies = tiled_.tiling.style == Style::teams || axis.role != Axis::Role::kept;
    AxisForm form{axis.tile,
                  relies ? axis.size % axis.tile == 0 : axis.tile == 1,
                  axis.digits,
                  axis.walk,
                  parameter(axis.size),
                  parameter(axis.tiles())};
    // Below 2^31, n / tiles is the high word of 2 * n * factor, shifted.
    const auto tiles = static_cast<std::uint64_t>(form_.is_wide ? 1 : axis.tiles());
    const auto shift = static_cast<std::uint32_t>(std::bit_width(tiles - 1));
    launch_.sizes.emplace_back(
        static_cast<std::uint32_t>(((1ULL << (31 + shift)) + tiles - 1) / tiles));
    launch_.sizes.emplace_back(shift);
    return form;
  }

  int argument_for(int array) {
    if (std::ranges::count(launch_.read, array) != 0) return number_in(launch_.read, array);
    return static_cast<int>(launch_.read.size()) + number_in(launch_.written, array);
  }

  void add_step(Step step, bool is_speculative) {
    const bool loads = step.kind == StepKind::load;
    if (step.place >= 0)
      step.place = add_place(step.place, loads ? step.item : -1, loads && is_speculative);
    if (loads) step.item = argument_for(step.item);
    if (step.kind == StepKind::locate) step.item = number_in(launch_.sources, step.item);
    if (step.kind == StepKind::number) {
      launch_.numbers.push_back({step.item, step.type});
      step.item = static_cast<int>(launch_.numbers.size()) - 1;
    }
    form_.steps.push_back(std::move(step));
  }

  bool is_in_code(std::int64_t stride) const { return std::abs(stride) <= (is_small_ ? 1 : 4); }

  /// A far neighbour among few is likely to be another the next time, as in a search over shifts.
  bool is_in_code(const Affine& shift, int array) const {
    std::int64_t distance = std::abs(shift.start);
    for (const std::int64_t steps : shift.by) distance = std::max(distance, std::abs(steps));
    const auto uses_it = [&](const Step& step) {
      return step.place >= 0 && (step.kind == StepKind::load ? step.item : -1) == array;
    };
    return distance == 0 ||
           (!is_small_ && (distance <= 2 || std::ranges::count_if(body_.steps, uses_it) > 5));
  }

  /// Accesses with one stride on an axis share its product with the index.
  Amount stride_on(int axis, std::int64_t stride, int unit) {
    if (is_in_code(stride)) return {stride};
    if (is_small_) return {1, parameter(stride)};
    const auto [entry, is_new] = strides_.try_emplace({axis, stride, unit});
    if (is_new) entry->second = parameter(stride / unit);
    return {unit, entry->second};
  }

  /// Up to 8. A test is the same for a whole tile if its place's remainder by this is in the code.
  int span_of_a_tile(const Place& place) const {
    std::uint64_t span = 1;
    for (std::size_t axis = 0; axis < body_.axes.size(); ++axis) {
      const int tile = body_.axes[axis].tile;
      if (tile > 1) span = std::max<std::uint64_t>(span, tile * std::abs(place.index.by[axis]));
    }
    return static_cast<int>(std::bit_ceil(std::min<std::uint64_t>(span, 8)));
  }

  /// `array` is -1 for a place that is only a number.
  PlaceForm form_of(const Place& place, int array, bool strays) {
    int unit = array < 0                   ? span_of_a_tile(place)
               : arrays_[array].is_aligned ? std::min(16 / size_of(arrays_[array].type), 8)
                                           : 1;
    const bool has_tiles =
        std::ranges::any_of(body_.axes, [](const Axis& axis) { return axis.tile > 1; });
    const bool has_neighbours = body_.stores.size() > 1 || body_.steps.size() > 8 ||
                                tiled_.tiling.transposition.width > 1 ||
                                tiled_.tiling.style == Style::end;
    if (is_small_ || machine_.target.vector_bytes == 0 || !(has_tiles || has_neighbours)) unit = 1;
    std::int64_t all = unit | (strays ? arrays_[array].size : 0);
    for (const std::int64_t stride : place.index.by) all |= is_in_code(stride) ? 0 : stride;
    for (const std::int64_t stride : place.picked) all |= stride;
    unit = static_cast<int>(all & -all);

    const std::int64_t constant = place.index.start & (unit - 1);
    const bool is_at_start = place.index.start == constant && !is_small_;
    PlaceForm form{
        is_at_start ? Amount() : Amount{unit, parameter((place.index.start - constant) / unit)},
        constant,
        {},
        {},
        unit,
        {}};
    for (const bool in_code : {false, true}) {
      for (int axis = 0; axis < max_axes; ++axis) {
        const std::int64_t stride = place.index.by[axis];
        if (stride != 0 && is_in_code(stride) == in_code)
          form.terms.push_back({axis, stride_on(axis, stride, unit), 0});
      }
    }
    for (const std::int64_t stride : place.picked)
      form.picked.push_back({unit, parameter(stride / unit)});
    return form;
  }

  int add_place(int number, int array, bool is_speculative) {
    const Place& place = body_.places[number];
    const bool strays = is_speculative && may_stray(body_, place, arrays_[array]);
    std::optional<PlaceForm> form;
    for (auto known = known_.rbegin(); known != known_.rend() && !form; ++known) {
      if (known->array != array || (strays && arrays_[array].size % known->form.unit != 0))
        continue;
      const std::optional<Affine> shift = shift_between(body_.places[known->place], place);
      if (!shift || !is_in_code(*shift, array)) continue;
      form = known->form;
      form->constant += shift->start;
      for (PlaceForm::Term& term : form->terms)
        term.shift += static_cast<int>(shift->by[term.axis]);
    }
    if (!form) form = form_of(place, array, strays);
    known_.push_back({array, number, *form});
    if (strays) {
      const auto [entry, is_new] = array_sizes_.try_emplace({array, form->unit});
      if (is_new) entry->second = parameter(arrays_[array].size / form->unit);
      form->size = {form->unit, entry->second};
    }
    form_.places.push_back(*std::move(form));
    return static_cast<int>(form_.places.size()) - 1;
  }

  const Tiled& tiled_;
  const Body& body_;
  const std::vector<ArrayInfo>& arrays_;
  const Machine& machine_;
  Launch& launch_;
  Form& form_ = launch_.form;
  bool is_small_;
  std::vector<Known> known_;
  std::map<std::tuple<int, std::int64_t, int>, int> strides_;
  std::map<std::pair<int, int>, int> array_sizes_;
};

}  // namespace

void parametrise(const Tiled& tiled, const std::vector<ArrayInfo>& arrays, const Machine& machine,
                 Launch& launch) {
  Parametriser(tiled, arrays, machine, launch).run();
}

}  // namespace lanewise::detail::tensor
