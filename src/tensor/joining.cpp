// New tensors put together from parts of others.
#include <algorithm>

#include "core/report.hpp"
#include "lanewise/tensor/creation.hpp"
#include "lanewise/tensor/elementwise.hpp"
#include "lanewise/tensor/manipulation.hpp"

namespace lanewise {
namespace {

using namespace detail;

Tensor part_of(const Tensor& x, int axis, std::int64_t start, std::int64_t size) {
  Layout layout = x.layout();
  layout.shape[axis] = size;
  layout.offset += start * layout.strides[axis];
  return {x.storage(), layout, x.is_writable()};
}

const Tensor& first_of(const std::vector<Tensor>& parts, const char* action) {
  if (parts.empty())
    throw ValueError(fmt::format("{} is given no tensors.", action), "give at least one.");
  return parts[0];
}

/// Repeats the whole of an axis, or each of its elements.
Tensor stretch(const Tensor& x, int axis, std::int64_t count, bool whole) {
  Shape shape = x.shape();
  std::int64_t outer = 1;
  std::int64_t inner = 1;
  for (int k = 0; k < x.rank(); ++k) (k < axis + (whole ? 0 : 1) ? outer : inner) *= shape[k];
  shape[axis] = Shape{shape[axis], count}.size();
  return reshape(
      astype(broadcast_to(reshape(x, {outer, 1, inner}), {outer, count, inner}), x.dtype()), shape);
}

}  // namespace

Tensor concat(const std::vector<Tensor>& parts, int axis) {
  const Tensor& first = first_of(parts, "concat");
  axis = detail::resolve(axis, first.rank(), "concat")[0];
  Shape shape = first.shape();
  shape[axis] = 0;
  DType type = first.dtype();
  for (const Tensor& part : parts) {
    Shape others = part.shape();
    if (part.rank() == first.rank()) others[axis] = first.shape()[axis];
    if (others != first.shape() ||
        __builtin_add_overflow(shape[axis], part.shape()[axis], &shape[axis])) {
      throw ValueError(fmt::format("concat: the shapes {} and {} cannot be joined along axis {}.",
                                   to_string(first.shape()), to_string(part.shape()), axis),
                       "give tensors that differ only along that axis.");
    }
    type = promote(type, part.dtype());
  }
  Tensor result = empty(shape, type, first.device());
  std::int64_t start = 0;
  for (const Tensor& part : parts) {
    part_of(result, axis, start, part.shape()[axis]).assign(part);
    start += part.shape()[axis];
  }
  return result;
}

Tensor stack(const std::vector<Tensor>& parts, int axis) {
  const Tensor& first = first_of(parts, "stack");
  std::vector<Tensor> slabs;
  for (const Tensor& part : parts) {
    if (part.shape() != first.shape()) {
      throw ValueError(fmt::format("stack: the shapes {} and {} differ.", to_string(first.shape()),
                                   to_string(part.shape())),
                       "give tensors of one shape.");
    }
    slabs.push_back(expand_dims(part, axis));
  }
  return concat(slabs, axis);
}

Tensor tile(const Tensor& x, const Shape& repetitions) {
  Tensor result = astype(x, x.dtype());
  while (result.rank() < repetitions.rank()) result = expand_dims(result);
  for (int back = 1; back <= repetitions.rank(); ++back) {
    const std::int64_t count = repetitions[repetitions.rank() - back];
    if (count != 1) result = stretch(result, result.rank() - back, count, true);
  }
  return result;
}

Tensor repeat(const Tensor& x, Extent count, std::optional<int> axis) {
  if (!axis) return stretch(reshape(x, x.size()), 0, count.value, false);
  return stretch(x, detail::resolve(*axis, x.rank(), "repeat")[0], count.value, false);
}

Tensor roll(const Tensor& x, const Shape& shifts, const Axes& axes) {
  if (detail::is_all(axes)) return reshape(roll(reshape(x, x.size()), shifts, 0), x.shape());
  const std::vector<int> chosen = detail::resolve(axes, x.rank(), "roll");
  if (shifts.rank() != 1 && shifts.rank() != std::ssize(chosen)) {
    throw ValueError(
        fmt::format("roll: the shifts {} are given for {} axes.", to_string(shifts), chosen.size()),
        "give one shift, or one for each axis.");
  }
  if (x.size() == 0 || chosen.empty()) return astype(x, x.dtype());
  Tensor result = x;
  for (int k = 0; k < std::ssize(chosen); ++k) {
    const std::int64_t size = x.shape()[chosen[k]];
    const std::int64_t moved = (shifts[std::min(k, shifts.rank() - 1)] % size + size) % size;
    result = concat({part_of(result, chosen[k], size - moved, moved),
                     part_of(result, chosen[k], 0, size - moved)},
                    chosen[k]);
  }
  return result;
}

}  // namespace lanewise
