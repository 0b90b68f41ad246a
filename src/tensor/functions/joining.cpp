// New tensors put together from parts of others.
#include <algorithm>

#include "core/report.hpp"
#include "lanewise/tensor/creation.hpp"
#include "lanewise/tensor/elementwise.hpp"
#include "lanewise/tensor/indexing.hpp"
#include "lanewise/tensor/manipulation.hpp"
#include "tensor/complex/complex.hpp"
#include "tensor/defer/defer.hpp"
#include "tensor/operands/operands.hpp"

namespace lanewise {
namespace {

using namespace detail;

Tensor part_of(const Tensor& x, int axis, std::int64_t start, std::int64_t size) {
  Layout layout = x.layout();
  layout.shape[axis] = size;
  layout.offset += start * layout.strides[axis];
  return x.viewed(layout, x.is_writable());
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

/// For padding that is longer than the axis, and so goes over it several times.
Tensor pad_by_positions(const Tensor& x, int axis, Padding width, PadMode mode) {
  const std::int64_t size = x.shape()[axis];
  const std::int64_t period = mode == PadMode::wrap      ? size
                              : mode == PadMode::reflect ? 2 * size - 2
                                                         : 2 * size;
  const Tensor turn =
      arange(-width.before, size + width.after, 1,
             tensor::position_type(width.before + 2 * size + width.after), x.device()) %
      period;
  return take(x, where(turn < size, turn, period - (mode == PadMode::symmetric ? 1 : 0) - turn),
              axis);
}

Tensor pad_axis(const Tensor& x, int axis, Padding width, const PadOptions& options) {
  const std::int64_t size = x.shape()[axis];
  const PadMode mode = options.mode == PadMode::reflect && size == 1 ? PadMode::edge : options.mode;
  if (std::min(width.before, width.after) < 0 ||
      std::max(width.before, width.after) > std::int64_t{1} << 60) {
    throw ValueError(fmt::format("pad: the widths are {} and {}.", width.before, width.after),
                     "give widths from 0 to 2^60.");
  }
  if (width.before + width.after == 0) return x;
  if (size == 0 && mode != PadMode::constant) {
    throw ValueError(fmt::format("pad: axis {} of the shape {} has no elements to repeat.", axis,
                                 to_string(x.shape())),
                     "pad it with a constant.");
  }
  const std::int64_t skipped = mode == PadMode::reflect ? 1 : 0;
  if (mode > PadMode::edge && std::max(width.before, width.after) > size - skipped)
    return pad_by_positions(x, axis, width, mode);
  const auto end = [&](std::int64_t count, bool is_after) {
    Shape shape = x.shape();
    shape[axis] = count;
    if (mode == PadMode::constant)
      return broadcast_to(filled({}, options.value, x.dtype(), x.device(), "pad"), shape);
    if (mode == PadMode::edge)
      return broadcast_to(part_of(x, axis, is_after ? size - 1 : 0, 1), shape);
    if (mode == PadMode::wrap) return part_of(x, axis, is_after ? 0 : size - count, count);
    return flip(part_of(x, axis, is_after ? size - skipped - count : skipped, count), axis);
  };
  return concat({end(width.before, false), x, end(width.after, true)}, axis);
}

Tensor diagonals_for(const Tensor& x, const char* action) {
  if (x.rank() >= 2) return tensor::diagonals_of(x);
  throw ValueError(fmt::format("{} is given the shape {}.", action, to_string(x.shape())),
                   "give it a matrix.");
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
    tensor::require_same_device(first, part, "concat");
    type = promote(type, part.dtype());
  }
  tensor::require_supported(first.device(), type, "concat");
  if (is_complex(type)) {
    return tensor::as_one_operation([&] {
      std::vector<Tensor> re, im;
      for (const Tensor& part : parts) {
        const tensor::ComplexParts own = tensor::parts_of(part);
        re.push_back(tensor::converted(own.re, part_type(type)));
        im.push_back(tensor::converted(own.im, part_type(type)));
      }
      const Tensor first_part = concat(re, axis);
      return tensor::joined(first_part, concat(im, axis));
    });
  }
  DeviceState& device = first.storage()->device;
  if (std::ssize(parts) <= tensor::most_pieces(device)) {
    std::vector<TensorOperand> pieces;
    for (const Tensor& part : parts) {
      if (part.size() != 0) pieces.emplace_back(part);
    }
    return tensor::defer(device, {.kind = tensor::Kind::join, .axes = axis}, type, shape, pieces);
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
  return tensor::as_one_operation([&] {
    Tensor result = copy_of(x);
    while (result.rank() < repetitions.rank()) result = expand_dims(result);
    for (int back = 1; back <= repetitions.rank(); ++back) {
      const std::int64_t count = repetitions[repetitions.rank() - back];
      if (count != 1) result = stretch(result, result.rank() - back, count, true);
    }
    return result;
  });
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
  if (x.size() == 0 || chosen.empty()) return copy_of(x);
  return tensor::as_one_operation([&] {
    Tensor result = x;
    for (int k = 0; k < std::ssize(chosen); ++k) {
      const std::int64_t size = x.shape()[chosen[k]];
      const std::int64_t moved = (shifts[std::min(k, shifts.rank() - 1)] % size + size) % size;
      result = concat({part_of(result, chosen[k], size - moved, moved),
                       part_of(result, chosen[k], 0, size - moved)},
                      chosen[k]);
    }
    return result;
  });
}

Tensor pad(const Tensor& x, const std::vector<Padding>& widths, const PadOptions& options) {
  if (widths.size() != 1 && std::ssize(widths) != x.rank()) {
    throw ValueError(fmt::format("pad: {} pairs of widths are given for the shape {}.",
                                 widths.size(), to_string(x.shape())),
                     "give one pair, or one for each axis.");
  }
  if (!options.value.is_number)
    throw TypeError("pad is given a tensor as its constant.", "pass a number.");
  if (options.mode != PadMode::constant &&
      (options.value.number.bits != 0 || options.value.imaginary)) {
    throw ValueError("pad is given a constant, but a mode that repeats elements.",
                     "leave out one of them.");
  }
  return tensor::as_one_operation([&] {
    Tensor result = copy_of(x);
    for (int axis = 0; axis < x.rank(); ++axis)
      result =
          pad_axis(result, axis, widths[std::min<std::size_t>(axis, widths.size() - 1)], options);
    return result;
  });
}

Tensor diff(const Tensor& x, const DiffOptions& options) {
  const int axis = detail::resolve(options.axis, x.rank(), "diff")[0];
  if (options.n < 0)
    throw ValueError(fmt::format("diff is given n = {}.", options.n),
                     "give a whole number of at least 0.");
  std::vector<Tensor> parts{x};
  if (options.prepend) parts.insert(parts.begin(), *options.prepend);
  if (options.append) parts.push_back(*options.append);
  return tensor::as_one_operation([&] {
    Tensor result = parts.size() > 1 ? concat(parts, axis) : x;
    for (std::int64_t left = std::min(options.n, result.shape()[axis]); left > 0; --left) {
      const std::int64_t size = result.shape()[axis] - 1;
      result = part_of(result, axis, 1, size) - part_of(result, axis, 0, size);
    }
    return result;
  });
}

Tensor tril(const Tensor& x, std::int64_t k) {
  return where(diagonals_for(x, "tril") <= k, x, false);
}
Tensor triu(const Tensor& x, std::int64_t k) {
  return where(diagonals_for(x, "triu") >= k, x, false);
}

}  // namespace lanewise
