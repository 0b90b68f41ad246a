// The kernels that write chosen elements. The tensor is accessed with checks, which find the bad
// indices.
#include "lanewise/tensor/manipulation.hpp"
#include "runtime/device/backlog.hpp"
#include "tensor/complex/complex.hpp"
#include "tensor/defer/defer.hpp"
#include "tensor/index/selection.hpp"
#include "tensor/operands/kernels.hpp"
#include "tensor/operands/observer.hpp"

namespace lanewise::detail::tensor {
namespace {

/// For each axis of the array: the axis of the chosen elements that runs along it, or -1 if a
/// tensor gives its positions. Those tensors come in the same order.
struct Sources {
  explicit Sources(const Selection& selection) {
    positions.reserve(selection.sources.size());
    for (const Selection::Source& source : selection.sources) {
      axes.push_back(source.positions ? -1 : source.axis);
      if (source.positions) positions.push_back(source.positions->evaluated());
    }
  }

  auto arrays() const { return as_in(std::span<const ArrayRef>(positions)); }

  Shape axes;
  std::vector<ArrayRef> positions;
};

/// Of the chosen element at `place`.
Position position_in(const AnyArray& array, const Shape& axes,
                     const std::vector<AnyArray>& positions, const Position& place) {
  Position position;
  auto given = positions.begin();
  for (int axis = 0; axis < axes.rank(); ++axis)
    position.push_back(axes[axis] < 0 ? from_start((*given++)[place], array.shape(axis))
                                      : place[axes[axis]]);
  return position;
}

void write_kernel(const AnyLanes& launch, const AnyArray& array, const Shape& axes,
                  const std::vector<AnyArray>& positions, const AnyArray& source,
                  const AnyArray& condition, Write how) {
  const Position place = source.rank() != 0 ? launch.position() : Position();
  const Position position = position_in(array, axes, positions, place);
  const auto write = [&] {
    const Value value = cast(source[place], array.dtype());
    if (how == Write::store) array[position] = value;
    if (how == Write::add) atomic_add(array[position], value);
    if (how == Write::max) atomic_max(array[position], value);
  };
  condition ? void(if_(condition[place], write)) : write();
}

/// A group goes through the chosen positions in order, so the last value stays, or all are added.
/// If it has several lanes, they share the last axis, which is whole and no shorter than the group.
void ordered_kernel(const AnyLanes& launch, const AnyArray& array, const AnyArray& unchecked,
                    const Shape& axes, const std::vector<AnyArray>& positions,
                    const AnyArray& source, int spread_axes, bool adds) {
  const auto across = static_cast<int>(stated_group().size());
  Position place;
  for (int axis = 0; axis < spread_axes; ++axis) place.push_back(launch.group_index(axis));
  const auto write = [&](const AnyArray& target, const Position& position, const Position& at) {
    target[position] = adds ? target[position] + source[at] : Value(source[at]);
  };
  const auto write_row = [&] {
    Position at = place;
    at.push_back(cast(0, launch.index_type()));
    Position position = position_in(array, axes, positions, at);
    Value is_inside = cast(true, bool_);
    for (int axis = 0; axis < axes.rank(); ++axis)
      is_inside = is_inside & (cast(position[axis], uint64) < cast(array.shape(axis), uint64));
    const Value length = source.shape(-1);
    if_(is_inside, [&] {
      // The last vector of stores overlaps the one before, which costs less than a mask.
      for (const Value& k : range((length + (across - 1)) / across)) {
        const Value first = adds ? k * across : min(k * across, length - across);
        at.back() = position.back() = first + launch.local_index(spread_axes);
        if_(adds ? at.back() < length : cast(true, bool_), [&] { write(unchecked, position, at); });
      }
    }).else_([&] { write(array, position, at); });
  };
  const auto walk = [&](const auto& self) -> void {
    const auto axis = static_cast<int>(place.size());
    if (across > 1 && axis == source.rank() - 1) return write_row();
    if (axis == source.rank())
      return write(array, position_in(array, axes, positions, place), place);
    for (const Value& k : range(source.shape(axis))) {
      place.push_back(k);
      self(self);
      place.pop_back();
    }
  };
  walk(walk);
}

Shape lanes_for(const Selection& selection) {
  return selection.shape.rank() != 0 ? selection.shape : Shape{1};
}

/// How a processor shares out work that must keep the order of the chosen positions.
struct Sharing {
  explicit Sharing(const Selection& selection) {
    const Shape& shape = selection.shape;
    for (int axis = 0; axis < selection.first_chosen; ++axis) pieces.push_back(shape[axis]);
    if (shape.size() / pieces.size() < 64) pieces = {};
    const int vector = target_of(selection.array).known_subgroup_size();
    const bool has_rows = selection.first_chosen + selection.chosen_count < shape.rank();
    if (has_rows && shape[shape.rank() - 1] >= vector) across = vector;
  }

  Shape pieces;    // For the threads: the axes before the chosen ones, if each piece is a fair one.
  int across = 1;  // The lanes that share the last axis.
};

}  // namespace

bool is_parallel_in_order(const Selection& selection) {
  const Sharing sharing(selection);
  return sharing.pieces.size() > 1 || sharing.across > 1;
}

Tensor read_selected(const Selection& selection, Gather function) {
  if (is_complex(selection.array.dtype())) {
    return by_parts(selection.array, [&](const Tensor& part) {
      return read_selected(selection.of(part), function);
    });
  }
  if (TensorObserver* const following = observer_of(selection.array))
    return following->gather(selection, function);
  free_backlog_memory(selection.array.storage()->device);
  Operation operation{.kind = Kind::gather, .gather = function};
  std::vector<TensorOperand> operands{selection.array};
  for (const Selection::Source& source : selection.sources) {
    operation.axes.push_back(source.positions ? -1 : source.axis);
    if (source.positions) operands.emplace_back(*source.positions);
  }
  return defer(selection.array.storage()->device, operation, selection.array.dtype(),
               selection.shape, operands);
}

void write_in_order(const Selection& selection, const Tensor& values, bool adds) {
  const Sources sources(selection);
  const Sharing sharing(selection);
  const int spread_axes = sharing.pieces.rank();
  Shape groups = sharing.pieces, group;
  for (int axis = 0; axis < spread_axes; ++axis) group.push_back(1);
  groups.push_back(1);
  group.push_back(sharing.across);
  run_kernel({.name = adds ? "scatter_add" : "scatter",
              .group = group,
              .fix = bad_index,
              .guards_itself = true},
             groups, ordered_kernel, as_inout(selection.array, "the tensor"),
             as_inout(sharing.across > 1 ? std::optional(selection.array) : std::nullopt),
             fixed(sources.axes), sources.arrays(), as_in(values), fixed(spread_axes), fixed(adds));
}

void write_selected(const Selection& selection, const Tensor& values, Write how,
                    const std::optional<Tensor>& when, const char* action) {
  const Sources sources(selection);
  run_kernel({.name = action, .fix = bad_index, .guards_itself = true}, lanes_for(selection),
             write_kernel, as_inout(selection.array, "the tensor"), fixed(sources.axes),
             sources.arrays(), as_in(values), as_in(when), fixed(how));
}

}  // namespace lanewise::detail::tensor
