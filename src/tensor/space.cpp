#include "tensor/space.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>

namespace lanewise::detail::tensor {
namespace {

Shape picked(const Shape& sizes, const std::vector<int>& order) {
  Shape result;
  for (const int axis : order) result.push_back(sizes[axis]);
  return result;
}

bool repeats_along_rows(const ArrayRef& array) {
  return array.layout.strides[array.layout.shape.rank() - 1] == 0;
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

/// Such an input is read through the target's parameter, so that the two do not count as
/// overlapping.
bool Space::is_target(const ArrayRef& input) const {
  return input.allocation == targets[0].allocation && input.layout == targets[0].layout;
}

std::string Space::key() const {
  std::string text = fused.key();
  text += {static_cast<char>(rank()), static_cast<char>(index_type())};
  for (const ArrayRef& array : fused.arrays)
    text += is_target(array) ? 't' : repeats_along_rows(array) ? 'r' : 'a';
  for (const ArrayRef& array : targets) text += array.element->name;
  text += '\xff';
  return text;
}

void Space::declare(ir::Builder& out) const {
  for (const ArrayRef& array : fused.arrays) {
    is_target(array) ? add_parameter(out, Role::value, scalar_element(bool_), 0)
                     : add_parameter(out, Role::in, *array.element, rank());
  }
  for (const Number& scalar : fused.scalars)
    add_parameter(out, Role::value, scalar_element(scalar.type), 0);
  for (const ArrayRef& array : targets) add_parameter(out, Role::inout, *array.element, rank());
  for (int axis = 0; axis < rank(); ++axis)
    add_parameter(out, Role::value, scalar_element(index_type()), 0);
}

ir::Expr Space::extent(ir::Builder& out, int axis) const {
  return out.query(Op::param, index_type(), 0,
                   target_parameter(static_cast<int>(targets.size())) + axis);
}

ir::Expr Space::read(ir::Builder& out, int input, std::vector<ir::Value> position) const {
  const ArrayRef& array = fused.arrays[input];
  if (is_target(array)) return emit_load(out, target_parameter(), position);
  if (repeats_along_rows(array)) position.back() = out.constant(index_type(), 0);
  return emit_load(out, input, position);
}

ir::Expr Space::evaluate(ir::Builder& out, const std::vector<ir::Value>& position) const {
  return fused.emit(out, [&](int input) { return read(out, input, position); });
}

std::vector<ir::Value> Space::unflatten(ir::Builder& out, ir::Expr flat, int count) const {
  std::vector<ir::Value> position(count);
  flat = as_unsigned(flat);
  for (int axis = count - 1; axis > 0; --axis) {
    const ir::Expr size = as_unsigned(extent(out, axis));
    position[axis] = (flat % size).cast(index_type());
    flat = flat / size;
  }
  if (count > 0) position[0] = flat.cast(index_type());
  return position;
}

void Space::launch(KernelState& kernel, const LaunchCounts& counts) {
  std::vector<Argument> arguments;
  arguments.reserve(kernel.program().parameter_count);
  for (ArrayRef& array : fused.arrays) {
    arguments.push_back(is_target(array)
                            ? Argument{.number = false}
                            : Argument{.kind = Argument::Kind::array, .array = &array});
    if (repeats_along_rows(array)) array.layout.shape[rank() - 1] = 1;
  }
  for (const Number& scalar : fused.scalars) arguments.push_back({.number = scalar});
  for (const ArrayRef& array : targets)
    arguments.push_back({.kind = Argument::Kind::array, .array = &array});
  for (const std::int64_t size : shape()) arguments.push_back({.number = size});
  kernel.launch(device(), counts, arguments);
}

}  // namespace lanewise::detail::tensor
