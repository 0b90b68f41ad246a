#include "tensor/space.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>

#include "core/report.hpp"

namespace lanewise::detail::tensor {
namespace {

Shape picked(const Shape& sizes, const std::vector<int>& order) {
  Shape result;
  for (const int axis : order) result.push_back(sizes[axis]);
  return result;
}

}  // namespace

Space::Space(Fused expression, std::vector<ArrayRef> results)
    : fused(std::move(expression)), targets(std::move(results)) {}

template <class Visit>
void Space::each_layout(const Visit& visit) {
  for (ArrayRef& array : fused.arrays) visit(array.layout);
  for (ArrayRef& array : targets) visit(array.layout);
}

void Space::permute(const std::vector<int>& order) {
  if (std::ssize(order) == rank() && std::ranges::is_sorted(order)) return;
  fused.shape = picked(shape(), order);
  each_layout([&](Layout& layout) {
    layout = {picked(layout.shape, order), picked(layout.strides, order), layout.offset};
  });
}

void Space::sort_by(const Shape& guide) {
  std::vector<int> order;
  order.reserve(rank());
  for (int axis = 0; axis < rank(); ++axis) {
    if (shape()[axis] != 1) order.push_back(axis);
  }
  // An axis along which the guide repeats says nothing about memory, and goes first.
  const auto weight = [&](int axis) {
    return static_cast<std::uint64_t>(std::abs(guide[axis])) - 1;
  };
  std::ranges::sort(order, std::greater(),
                    [&](int axis) { return std::pair(weight(axis), -axis); });
  permute(order);
}

void Space::merge_axes() {
  if (rank() == 0) {
    fused.shape = 1;
    each_layout([](Layout& layout) { layout = {1, 1, layout.offset}; });
  }
  std::vector<int> kept;
  kept.reserve(rank());
  for (int axis = 0; axis < rank(); ++axis) {
    bool joins = axis + 1 < rank();
    each_layout([&](const Layout& layout) {
      joins = joins && layout.strides[axis] == layout.strides[axis + 1] * shape()[axis + 1];
    });
    if (!joins) {
      kept.push_back(axis);
      continue;
    }
    fused.shape[axis + 1] *= shape()[axis];
    each_layout([&](Layout& layout) { layout.shape[axis + 1] = shape()[axis + 1]; });
  }
  permute(kept);
}

void Space::move_last(int axis) {
  std::vector<int> order(rank());
  std::iota(order.begin(), order.end(), 0);
  std::rotate(order.begin() + axis, order.begin() + axis + 1, order.end());
  permute(order);
}

std::vector<const ArrayRef*> Space::inputs() const {
  std::vector<const ArrayRef*> all;
  all.reserve(fused.arrays.size() + 1);
  for (const ArrayRef& array : fused.arrays) all.push_back(&array);
  return all;
}

int Space::vector_width(int axis, const std::vector<const ArrayRef*>& among) const {
  const int bytes = device().backend->target.vector_bytes;
  int largest = 2;  // Wider vectors than 8 cost more registers than they save.
  for (const ArrayRef* array : among) {
    const Layout& layout = array->layout;
    const int size = array->element->size;
    if (layout.strides[axis] == 0) continue;
    if (bytes == 0 || layout.strides[axis] != 1 || layout.offset * size % 16 != 0) return 1;
    for (int other = 0; other < rank(); ++other) {
      if (other != axis && layout.strides[other] * size % 16 != 0) return 1;
    }
    largest = std::max(largest, size);
  }
  return static_cast<int>(std::gcd<std::int64_t>(std::max(bytes / largest, 1), shape()[axis]));
}

std::uint64_t Space::hand_over_inputs() {
  if (fused.arrays.size() > 64) internal_error("a fused expression has too many arrays");
  std::uint64_t repeating = 0;
  for (std::size_t k = 0; k < fused.arrays.size(); ++k) {
    ArrayRef& input = fused.arrays[k];
    if (input.allocation == targets[0].allocation && input.layout == targets[0].layout) {
      input.element = nullptr;
    } else if (input.layout.strides[rank() - 1] == 0) {
      input.layout.shape[rank() - 1] = 1;
      repeating |= std::uint64_t{1} << k;
    }
  }
  return repeating;
}

}  // namespace lanewise::detail::tensor
