#include "tensor/emit/emit.hpp"

#include "core/report.hpp"
#include "tensor/emit/styles.hpp"
#include "tensor/emit/sweep.hpp"

namespace lanewise::detail::tensor {
namespace {

void emit_lanes(const AnyLanes& lanes, Evaluator& evaluator) {
  Indices& indices = evaluator.indices;
  Point point;
  int next = 0;
  for (const int axis : evaluator.form.tiling.inner)
    indices.move(point, axis, {indices.hold_index(lanes.index(next++))});
  evaluator.store(evaluator.form.stores, {&point, 1});
}

/// A thread whose tiles are whole takes them at once. One at an edge takes an element at a time, in
/// a loop, so that the edges cost little code.
void emit_threads(const AnyLanes& lanes, Evaluator& evaluator) {
  Indices& indices = evaluator.indices;
  const Form& form = evaluator.form;
  const std::vector<int>& axes = form.tiling.inner;
  const int repeats = form.tiling.repeats;
  const auto group = static_cast<int>(stated_group().size());
  const Value& count = indices.parameter(form.inner_tiles);
  const int first = indices.hold(cast(lanes.group_index(), indices.type) * (group * repeats) +
                                 cast(lanes.local_index(), indices.type));
  const auto take_whole = [&] {
    const Indices::Block block(indices);
    std::vector<Point> all;
    for (int repeat = 0; repeat < repeats; ++repeat) {
      const std::vector<int> tiles =
          indices.unflatten(indices.plus(first, std::int64_t{repeat} * group), axes);
      std::vector<Point> points(1);
      for (std::size_t k = 0; k < axes.size(); ++k)
        points = indices.spread(points, axes[k], tiles[k]);
      all.insert(all.end(), points.begin(), points.end());
    }
    evaluator.store(form.stores, all);
  };
  int elements = repeats;
  Value is_whole = indices[first] + (repeats - 1) * group < count;
  const std::vector<int> own_tiles = indices.unflatten(first, axes);
  for (std::size_t k = 0; k < axes.size(); ++k) {
    const int tile = form.axes[axes[k]].tile;
    elements *= tile;
    if (tile > 1)
      is_whole = is_whole & ((indices[own_tiles[k]] + 1) * tile <= indices.size(axes[k]));
  }
  if (elements == 1) return void(if_(is_whole, take_whole));
  const auto take_singly = [&] {
    // An end that the compiler cannot see keeps it from unrolling the loop.
    for (const Value& element :
         range(select(indices[first] < count, count.like(elements), count.like(0)))) {
      const Indices::Block block(indices);
      Value rest = element / repeats;
      const Value flat = indices[first] + (element & (repeats - 1)) * group;
      const std::vector<int> tiles =
          repeats == 1 ? own_tiles : indices.unflatten(indices.hold(flat), axes);
      Value exists = flat < count;
      Point point;
      for (std::size_t k = 0; k < axes.size(); ++k) {
        const int tile = form.axes[axes[k]].tile;
        const int index = indices.hold(indices[tiles[k]] * tile + (rest & (tile - 1)));
        rest = rest / tile;
        exists = exists & (indices[index] < indices.size(axes[k]));
        indices.move(point, axes[k], {index});
      }
      if_(exists, [&] { evaluator.store(form.stores, {&point, 1}); });
    }
  };
  if_(is_whole, take_whole).else_(take_singly);
}

}  // namespace

void emit_kernel(const AnyLanes& lanes, const Form& form, const std::vector<AnyArray>& read,
                 const std::vector<AnyArray>& written, const std::vector<AnyArray>& sources,
                 const std::vector<Value>& sizes, const std::vector<Value>& numbers) {
  Evaluator evaluator(form, {read, written, sources}, sizes, numbers, Sweep::alone);
  switch (form.tiling.style) {
    case Style::lanes: return emit_lanes(lanes, evaluator);
    case Style::threads: return emit_threads(lanes, evaluator);
    case Style::transposed: return emit_transposed(lanes, evaluator);
    case Style::teams: return emit_teams(lanes, evaluator);
    case Style::end: internal_error("a transform's end has no kernel of its own");
  }
}

}  // namespace lanewise::detail::tensor
