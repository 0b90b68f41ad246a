#include "tensor/schedule/affine.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <utility>

namespace lanewise::detail::tensor {
namespace {

std::int64_t divide_down(std::int64_t a, std::int64_t b) {
  return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
}

/// Makes `position` its quotient by `size`, and returns the remainder.
std::optional<Affine> take_digit(Affine& position, std::int64_t size, const Box& box,
                                 Split& remedy) {
  Affine rest;
  for (int axis = 0; axis < max_axes; ++axis) {
    if (position.by[axis] == 0) continue;
    rest.by[axis] = position.by[axis] % size;
    position.by[axis] /= size;
  }
  rest.start = position.start;
  position.start = divide_down(rest.least(box), size);
  rest.start -= position.start * size;
  if (rest.greatest(box) < size) return rest;
  for (int axis = 0; axis < max_axes; ++axis) {
    const std::int64_t step = std::abs(rest.by[axis]);
    if (step != 0 && size % step == 0 && box.high[axis] - box.low[axis] >= size / step)
      remedy = {axis, size / step};
  }
  return std::nullopt;
}

/// The part of a box in which `first <= index <= last`, as far as a box can say.
Box narrowed(Box box, const Affine& index, std::int64_t first, std::int64_t last) {
  if (!std::has_single_bit(index.axes())) return box;
  const int axis = std::countr_zero(index.axes());
  const std::int64_t step = index.by[axis];
  if (step < 0) std::swap(first, last);
  box.low[axis] = std::max(box.low[axis], -divide_down(index.start - first, step));
  box.high[axis] = std::min(box.high[axis], divide_down(last - index.start, step));
  return box;
}

}  // namespace

Box Box::of(std::span<const std::int64_t> sizes) {
  Box box;
  for (std::size_t axis = 0; axis < sizes.size(); ++axis) box.high[axis] = sizes[axis] - 1;
  return box;
}

Affine Affine::row_major(std::span<const std::int64_t> sizes, AxisSet axes) {
  Affine position;
  std::int64_t stride = 1;
  for (int axis = static_cast<int>(sizes.size()) - 1; axis >= 0; --axis) {
    if ((axes & only(axis)) == 0 || sizes[axis] == 1) continue;
    position.by[axis] = stride;
    stride *= sizes[axis];
  }
  return position;
}

AxisSet Affine::axes() const {
  AxisSet set = 0;
  for (int axis = 0; axis < max_axes; ++axis) set |= by[axis] != 0 ? only(axis) : 0;
  return set;
}

std::int64_t Affine::least(const Box& box) const {
  std::int64_t total = start;
  for (int axis = 0; axis < max_axes; ++axis)
    total += by[axis] * (by[axis] > 0 ? box.low : box.high)[axis];
  return total;
}

std::int64_t Affine::greatest(const Box& box) const { return least({box.high, box.low}); }

Affine Affine::within(const Box& box) const {
  Affine result = *this;
  for (int axis = 0; axis < max_axes; ++axis) {
    if (box.low[axis] != box.high[axis]) continue;
    result.start += by[axis] * box.low[axis];
    result.by[axis] = 0;
  }
  return result;
}

void Affine::add(const Affine& other, std::int64_t times) {
  for (int axis = 0; axis < max_axes; ++axis) by[axis] += other.by[axis] * times;
  start += other.start * times;
}

std::optional<Affine> through(const Layout& view, Affine position, const Box& box, Split& remedy) {
  position = position.within(box);
  Affine result{.start = view.offset};
  // Axes that memory walks as one need not be told apart, and the first needs no division.
  std::int64_t size = 1, stride = 0;
  for (int axis = view.shape.rank() - 1; axis >= 0; --axis) {
    if (view.shape[axis] == 1) continue;
    if (size != 1 && view.strides[axis] != stride * size) {
      const std::optional<Affine> digit = take_digit(position, size, box, remedy);
      if (!digit) return std::nullopt;
      result.add(*digit, stride);
      size = 1;
    }
    if (size == 1) stride = view.strides[axis];
    size *= view.shape[axis];
  }
  result.add(position, stride);
  return result;
}

std::vector<Piece> pieces_of(const Graph& graph, int join, const Affine& position, const Box& box,
                             Split& remedy) {
  const Vertex& vertex = graph[join];
  const auto axis = static_cast<int>(vertex.operation.axes[0]);
  Layout along{vertex.shape, vertex.shape};
  for (int k = 0; k < vertex.shape.rank(); ++k) along.strides[k] = k == axis ? 1 : 0;
  const std::optional<Affine> index = through(along, position, box, remedy);
  if (!index) return {};
  // A box may be wider than the positions that are really asked for.
  const std::int64_t size = vertex.shape[axis];
  const std::int64_t least = std::clamp<std::int64_t>(index->least(box), 0, size - 1);
  const std::int64_t greatest = std::clamp<std::int64_t>(index->greatest(box), 0, size - 1);
  std::vector<Piece> pieces;
  std::int64_t end = 0;
  for (int input = vertex.first_input; end < size; ++input) {
    const Layout& view = graph.inputs[input].view;
    const std::int64_t begin = std::exchange(end, end + view.shape[axis]);
    const std::int64_t first = std::max(begin, least), last = std::min(end - 1, greatest);
    const Box part = narrowed(box, *index, first, last);
    if (first > last || !std::ranges::equal(part.low, part.high, std::less_equal())) continue;
    const std::optional<Affine> inner =
        through({vertex.shape, view.strides, view.offset - begin * view.strides[axis]}, position,
                box, remedy);
    if (!inner) return {};
    pieces.push_back({input, part, inner->within(part), *index, last + 1 - first});
    pieces.back().test.start -= end;
  }
  return pieces;
}

}  // namespace lanewise::detail::tensor
