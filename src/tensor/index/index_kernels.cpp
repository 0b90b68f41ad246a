// A lane for each chosen element. The tensor is accessed with checks, which find the bad indices.
#include "lanewise/tensor/creation.hpp"
#include "lanewise/tensor/cumulative.hpp"
#include "lanewise/tensor/elementwise.hpp"
#include "lanewise/tensor/manipulation.hpp"
#include "tensor/defer.hpp"
#include "tensor/index/from_start.hpp"
#include "tensor/index/selection.hpp"
#include "tensor/kernels.hpp"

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

/// A lane's place among the chosen elements, which have the shape of `chosen`, and its position in
/// the array.
struct Lane {
  Lane(const AnyLanes& launch, const AnyArray& array, const Shape& axes,
       const std::vector<AnyArray>& positions, const AnyArray& chosen)
      : place(chosen.rank() != 0 ? launch.position() : Position()) {
    auto given = positions.begin();
    for (int axis = 0; axis < axes.rank(); ++axis)
      position.push_back(axes[axis] < 0 ? from_start((*given++)[place], array.shape(axis))
                                        : place[axes[axis]]);
  }

  Position place, position;
};

void write_kernel(const AnyLanes& launch, const AnyArray& array, const Shape& axes,
                  const std::vector<AnyArray>& positions, const AnyArray& source,
                  const AnyArray& condition, Write how) {
  const Lane lane(launch, array, axes, positions, source);
  const auto write = [&] {
    const Value value = cast(source[lane.place], array.dtype());
    if (how == Write::store) array[lane.position] = value;
    if (how == Write::add) atomic_add(array[lane.position], value);
    if (how == Write::max) atomic_max(array[lane.position], value);
  };
  condition ? void(if_(condition[lane.place], write)) : write();
}

Shape lanes_for(const Selection& selection) {
  return selection.shape.rank() != 0 ? selection.shape : Shape{1};
}

}  // namespace

Tensor read_selected(const Selection& selection, Gather function) {
  Operation operation{.kind = Kind::gather, .gather = function};
  std::vector<TensorOperand> operands{selection.array};
  for (const Selection::Source& source : selection.sources) {
    operation.axes.push_back(source.positions ? -1 : source.axis);
    if (source.positions) operands.emplace_back(*source.positions);
  }
  return defer(selection.array.storage()->device, operation, selection.array.dtype(),
               selection.shape, operands);
}

void write_selected(const Selection& selection, const Tensor& values, Write how,
                    const std::optional<Tensor>& when, const char* action) {
  const Sources sources(selection);
  run_kernel({.name = action, .fix = bad_index}, lanes_for(selection), write_kernel,
             as_inout(selection.array, "the tensor"), fixed(sources.axes), sources.arrays(),
             as_in(values), as_in(when), fixed(how));
}

std::vector<Tensor> find_nonzero(const Tensor& x, DType type) {
  const Tensor flags = eval(reshape(converted(x, bool_), x.size()));
  const Tensor counts = cumulative_sum(flags, {.dtype = position_type(x.size())});
  const std::int64_t count = x.size() != 0 ? counts(-1).item<std::int64_t>() : 0;
  std::vector<Tensor> results(x.rank());
  for (Tensor& result : results) result = empty(count, type, x.device());
  if (count == 0) return results;

  const auto body = [](const AnyLanes& launch, const AnyArray& is_set, const AnyArray& through,
                       const AnyArray& flat) {
    const Value place = launch.index();
    if_(is_set[place], [&] { flat[through[place] - 1] = cast(place, flat.dtype()); });
  };
  run_kernel({"nonzero"}, flags.shape(), body, as_in(flags), as_in(counts), as_inout(results[0]));
  for (int axis = x.rank() - 1; axis > 0; --axis) {
    results[axis] = results[0] % x.shape()[axis];
    results[0] = floor_divide(results[0], x.shape()[axis]);
  }
  return results;
}

}  // namespace lanewise::detail::tensor
