// Other layouts over the same elements.
#include <algorithm>
#include <numeric>

#include "core/report.hpp"
#include "lanewise/tensor/elementwise.hpp"
#include "lanewise/tensor/manipulation.hpp"
#include "tensor/operands/broadcast.hpp"

namespace lanewise {
namespace {

using namespace detail;

Tensor view(const Tensor& x, const Layout& layout) { return x.viewed(layout, x.is_writable()); }

void add_axis(Layout& layout, std::int64_t size, std::int64_t stride) {
  layout.shape.push_back(size);
  layout.strides.push_back(stride);
}

void add_slice(Layout& layout, const Slice& slice, std::int64_t size, std::int64_t stride) {
  const std::int64_t step = std::clamp(slice.step.value, -size - 1, size + 1);
  if (step == 0) throw ValueError("a slice has the step 0.", "use a positive or negative step.");
  const std::int64_t lowest = step > 0 ? 0 : -1;
  const auto place = [&](const std::optional<Extent>& given, bool at_low_end) {
    if (!given) return at_low_end ? lowest : size + lowest;
    return std::clamp(given->value < 0 ? given->value + size : given->value, lowest, size + lowest);
  };
  const std::int64_t start = place(slice.start, step > 0);
  const std::int64_t distance = (place(slice.stop, step < 0) - start) * (step > 0 ? 1 : -1);
  layout.offset += start * stride;
  add_axis(layout, distance > 0 ? (distance - 1) / std::abs(step) + 1 : 0, step * stride);
}

/// The strides that give a view with elements the shape `wanted`, if there are any.
std::optional<Shape> strides_for(const Layout& from, const Shape& wanted) {
  Shape strides = wanted;
  // From the last axis, the new axes use up runs of old ones that memory walks as one.
  int axis = from.shape.rank();
  std::int64_t run = 1;
  std::int64_t stride = 1;
  for (int k = wanted.rank() - 1; k >= 0; --k) {
    while (run % wanted[k] != 0) {
      if (--axis < 0) return std::nullopt;
      if (from.shape[axis] == 1) continue;
      if (run == 1) stride = from.strides[axis];
      if (from.strides[axis] != stride * run) return std::nullopt;
      run *= from.shape[axis];
    }
    strides[k] = stride;
    stride *= wanted[k];
    run /= wanted[k];
  }
  return strides;
}

}  // namespace

Tensor tensor::stretched_to(Tensor source, const Shape& shape, const char* action) {
  const Shape given = source.shape();
  while (source.rank() > shape.rank() && source.shape()[0] == 1) source = source(0);
  if (broadcast_shapes(shape, source.shape()) == shape) return broadcast_to(source, shape);
  throw ValueError(
      fmt::format("{}: a source of shape {} cannot be broadcast to a target of shape {}.", action,
                  to_string(given), to_string(shape)),
      "counting from the last axis, each of the source's sizes must be the target's or 1.");
}

std::vector<int> detail::resolve(const Axes& given, int rank, const char* action) {
  std::vector<int> axes(rank);
  std::iota(axes.begin(), axes.end(), 0);
  if (!given.list_) return axes;
  axes.clear();
  for (const int named : *given.list_) {
    if (named < -rank || named >= rank) {
      throw ValueError(fmt::format("{}: a tensor of rank {} has no axis {}.", action, rank, named),
                       "give an axis below the rank; -1 is the last.");
    }
    const int axis = named < 0 ? named + rank : named;
    if (std::ranges::count(axes, axis) != 0)
      throw ValueError(fmt::format("{}: axis {} is given twice.", action, axis),
                       "give each axis once.");
    axes.push_back(axis);
  }
  return axes;
}

Tensor Tensor::subscript(std::span<const Subscript> parts) const {
  using Kind = Subscript::Kind;
  const auto count = [&](Kind kind) { return std::ranges::count(parts, kind, &Subscript::kind); };
  const std::int64_t unnamed = rank() - count(Kind::position) - count(Kind::slice);
  if (unnamed < 0 || count(Kind::ellipsis) > 1) {
    throw ValueError(fmt::format("a tensor of shape {} is given {} indices and {} ellipses.",
                                 to_string(shape()), rank() - unnamed, count(Kind::ellipsis)),
                     "give at most one index for each axis, and one ellipsis.");
  }
  Layout result{{}, {}, layout_.offset};
  int axis = 0;
  const auto keep_axes = [&](std::int64_t many) {
    for (; many > 0; --many, ++axis) add_axis(result, shape()[axis], strides()[axis]);
  };
  for (const Subscript& part : parts) {
    if (part.kind == Kind::new_axis) add_axis(result, 1, 0);
    if (part.kind == Kind::ellipsis) keep_axes(unnamed);
    if (part.kind == Kind::new_axis || part.kind == Kind::ellipsis) continue;
    const std::int64_t size = shape()[axis];
    const std::int64_t at = part.slice.start.value_or(0).value;
    if (part.kind == Kind::slice) {
      add_slice(result, part.slice, size, strides()[axis]);
    } else if (at < -size || at >= size) {
      throw ValueError(fmt::format("index {} is outside axis {} of a tensor of shape {}.", at, axis,
                                   to_string(shape())),
                       "use a position below the size; -1 is the last.");
    } else {
      result.offset += (at < 0 ? at + size : at) * strides()[axis];
    }
    ++axis;
  }
  keep_axes(rank() - axis);
  return view(*this, result);
}

Tensor Tensor::T() const { return transpose(*this); }

Tensor reshape(const Tensor& x, const Shape& shape) {
  Shape wanted = shape;
  if (const auto free = static_cast<int>(std::ranges::find(shape, -1) - shape.begin());
      free < shape.rank()) {
    wanted[free] = 1;
    wanted[free] = wanted.size() != 0 ? x.size() / wanted.size() : -1;
  }
  if (std::ranges::count(wanted, -1) != 0 || wanted.size() != x.size()) {
    throw ValueError(fmt::format("reshape: a tensor of shape {} cannot get the shape {}.",
                                 to_string(x.shape()), to_string(shape)),
                     "give sizes whose product is the number of elements; one may be -1.");
  }
  if (x.size() == 0) return view(x, Layout::contiguous(wanted));
  const std::optional<Shape> strides = strides_for(x.layout(), wanted);
  return strides ? view(x, {wanted, *strides, x.layout().offset}) : reshape(contiguous(x), wanted);
}

Tensor permute_dims(const Tensor& x, const Axes& axes) {
  Layout layout{{}, {}, x.layout().offset};
  for (const int axis : detail::resolve(axes, x.rank(), "permute_dims"))
    add_axis(layout, x.shape()[axis], x.strides()[axis]);
  if (layout.shape.rank() != x.rank()) {
    throw ValueError(fmt::format("permute_dims: {} axes are given for a tensor of shape {}.",
                                 layout.shape.rank(), to_string(x.shape())),
                     "list every axis once.");
  }
  return view(x, layout);
}

Tensor transpose(const Tensor& x) {
  std::vector<int> order = detail::resolve(Axes(), x.rank(), "transpose");
  std::ranges::reverse(order);
  return permute_dims(x, order);
}

Tensor matrix_transpose(const Tensor& x) {
  const std::vector<int> pair = detail::resolve(Axes{-2, -1}, x.rank(), "matrix_transpose");
  std::vector<int> order = detail::resolve(Axes(), x.rank(), "matrix_transpose");
  std::swap(order[pair[0]], order[pair[1]]);
  return permute_dims(x, order);
}

Tensor flip(const Tensor& x, const Axes& axes) {
  Layout layout = x.layout();
  for (const int axis : detail::resolve(axes, x.rank(), "flip")) {
    layout.offset += (layout.shape[axis] - 1) * layout.strides[axis];
    layout.strides[axis] = -layout.strides[axis];
  }
  return view(x, layout);
}

Tensor squeeze(const Tensor& x, const Axes& axes) {
  const std::vector<int> chosen = detail::resolve(axes, x.rank(), "squeeze");
  Layout layout{{}, {}, x.layout().offset};
  for (int axis = 0; axis < x.rank(); ++axis) {
    const bool is_chosen = std::ranges::count(chosen, axis) != 0;
    if (is_chosen && x.shape()[axis] == 1) continue;
    if (is_chosen && !detail::is_all(axes)) {
      throw ValueError(fmt::format("squeeze: axis {} of the shape {} is not of size 1.", axis,
                                   to_string(x.shape())),
                       "index the axis to remove it.");
    }
    add_axis(layout, x.shape()[axis], x.strides()[axis]);
  }
  return view(x, layout);
}

Tensor expand_dims(const Tensor& x, const Axes& axes) {
  if (detail::is_all(axes))
    throw ValueError("expand_dims is given no axis.", "give one, or a list.");
  const int rank = x.rank() + detail::listed_count(axes);
  const std::vector<int> places = detail::resolve(axes, rank, "expand_dims");
  Layout layout{{}, {}, x.layout().offset};
  for (int k = 0, own = 0; k < rank; ++k) {
    const bool is_new = std::ranges::count(places, k) != 0;
    add_axis(layout, is_new ? 1 : x.shape()[own], is_new ? 0 : x.strides()[own]);
    own += is_new ? 0 : 1;
  }
  return view(x, layout);
}

Tensor broadcast_to(const Tensor& x, const Shape& shape) {
  if (tensor::broadcast_shapes(x.shape(), shape) != shape) {
    throw ValueError(fmt::format("broadcast_to: the shape {} cannot be stretched to {}.",
                                 to_string(x.shape()), to_string(shape)),
                     "counting from the last axis, each size must be the new one or 1.");
  }
  Layout layout{shape, shape, x.layout().offset};
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const int own = axis - (shape.rank() - x.rank());
    layout.strides[axis] = own >= 0 && x.shape()[own] == shape[axis] ? x.strides()[own] : 0;
  }
  return x.viewed(layout, x.is_writable() && shape.size() <= x.size());
}

Tensor moveaxis(const Tensor& x, const Axes& source, const Axes& destination) {
  const std::vector<int> moved = detail::resolve(source, x.rank(), "moveaxis");
  const std::vector<int> places = detail::resolve(destination, x.rank(), "moveaxis");
  if (moved.size() != places.size()) {
    throw ValueError(
        fmt::format("moveaxis is given {} axes and {} places.", moved.size(), places.size()),
        "give one for each.");
  }
  std::vector<int> order(x.rank(), -1);
  for (std::size_t k = 0; k < moved.size(); ++k) order[places[k]] = moved[k];
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (std::ranges::count(moved, axis) == 0) *std::ranges::find(order, -1) = axis;
  }
  return permute_dims(x, order);
}

std::vector<Tensor> unstack(const Tensor& x, int axis) {
  const Tensor rows = moveaxis(x, detail::resolve(axis, x.rank(), "unstack"), 0);
  std::vector<Tensor> parts;
  for (std::int64_t k = 0; k < rows.shape()[0]; ++k) parts.push_back(rows(k));
  return parts;
}

Shape broadcast_shapes(const std::vector<Shape>& shapes) {
  Shape all;
  for (const Shape& shape : shapes)
    all = tensor::broadcast_together(all, shape, "broadcast_shapes");
  all.size();  // It refuses negative sizes.
  return all;
}

std::vector<Tensor> broadcast_arrays(const std::vector<Tensor>& arrays) {
  Shape shape;
  for (const Tensor& x : arrays)
    shape = tensor::broadcast_together(shape, x.shape(), "broadcast_arrays");
  std::vector<Tensor> views;
  views.reserve(arrays.size());
  for (const Tensor& x : arrays) views.push_back(broadcast_to(x, shape));
  return views;
}

std::vector<Tensor> meshgrid(const std::vector<Tensor>& arrays, Indexing indexing) {
  std::vector<Tensor> lines;
  for (const Tensor& x : arrays) {
    const auto own = static_cast<int>(lines.size());
    const int axis = indexing == Indexing::xy && arrays.size() > 1 && own < 2 ? 1 - own : own;
    Shape shape;
    for (int k = 0; k < std::ssize(arrays); ++k) shape.push_back(k == axis ? x.size() : 1);
    lines.push_back(reshape(copy_of(x), shape));  // A later write to `x` stays out.
  }
  return broadcast_arrays(lines);
}

Tensor contiguous(const Tensor& x) { return x.layout().is_contiguous() ? x : copy_of(x); }

}  // namespace lanewise
