#include "tensor/elementwise_kernels.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "tensor/space.hpp"
#include "tensor/tiled_elementwise.hpp"

namespace lanewise::detail::tensor {
namespace {

/// The first of the last axes that a kernel should run as one, because rows shorter than a subgroup
/// leave lanes idle and accesses narrow.
int first_joined_axis(const Space& space) {
  int first = space.rank() - 1;
  if (space.index_type() != int32) return first;
  const std::int64_t enough = std::min(space.device().backend->target.max_subgroup_size, 32);
  const Layout& target = space.targets[0].layout;
  std::int64_t length = space.shape()[first];
  if (length >= enough) return first;
  while (first > 0 && length < 1024 &&
         target.strides[first - 1] == length * target.strides[space.rank() - 1])
    length *= space.shape()[--first];
  return first;
}

/// Makes an array's last axes from `first` into its very last, if it walks them as one.
bool join_axes(Layout& layout, int first) {
  const int last = layout.shape.rank() - 1;
  for (int axis = first; axis < last; ++axis) {
    if (layout.strides[axis] != layout.strides[axis + 1] * layout.shape[axis + 1]) return false;
  }
  for (int axis = first; axis < last; ++axis)
    layout.shape[last] *= std::exchange(layout.shape[axis], 1);
  return true;
}

/// Inputs that are not among the bits of `joined` get their positions by division. That is a
/// product and a shift, whose two numbers for each axis are in `divisors`.
void joined_kernel(const KernelSpace& space, std::uint64_t joined,
                   const std::vector<Value>& divisors) {
  const int first = space.launch.rank() - 1;
  const int last = space.rank() - 1;
  Position whole(space.rank(), cast(0, int32));
  for (int axis = 0; axis < first; ++axis) whole[axis] = space.launch.index(axis);
  Value rest = space.launch.index(first);
  Position split = whole;
  whole[last] = rest;
  auto divisor = divisors.begin();
  for (int axis = last; axis > first; --axis, divisor += 2) {
    const Value quotient =
        cast(mul_high(as_unsigned(rest), divisor[0]) >> (divisor[1] & 31), int32);
    split[axis] = rest - quotient * space.extents[axis];
    rest = quotient;
  }
  split[first] = rest;
  space.targets[0][whole] = space.evaluate_with(
      [&](int input) { return space.read(input, (joined >> input & 1) != 0 ? whole : split); });
}

void run_joined(Space& space, int first) {
  std::uint64_t joined = 0;
  for (std::size_t k = 0; k < space.fused.arrays.size(); ++k) {
    if (join_axes(space.fused.arrays[k].layout, first)) joined |= std::uint64_t{1} << k;
  }
  join_axes(space.targets[0].layout, first);
  Shape lanes;
  for (int axis = 0; axis <= first; ++axis) lanes.push_back(space.shape()[axis]);
  std::vector<Number> divisors;
  divisors.reserve(std::size_t{2} * space.rank());
  for (int axis = space.rank() - 1; axis > first; --axis) {
    const auto size = static_cast<std::uint64_t>(space.shape()[axis]);
    const int shift = static_cast<int>(std::bit_width(size - 1)) - 1;
    divisors.emplace_back(static_cast<std::uint32_t>((1ULL << (32 + shift)) / size + 1));
    divisors.emplace_back(static_cast<std::uint32_t>(shift));
    lanes[first] *= space.shape()[axis];
  }
  space.launch("joined elementwise", {}, lanes, joined_kernel, fixed(joined), divisors);
}

/// One element a lane. The passes widen it.
void plain_kernel(const KernelSpace& space) {
  const Position position = space.launch.position();
  space.targets[0][position] = space.evaluate(position);
}

bool reads_other_elements_of(const Fused& fused, const ArrayRef& target) {
  return std::ranges::any_of(fused.arrays, [&](const ArrayRef& input) {
    return (input.allocation != target.allocation || input.layout != target.layout) &&
           share_bytes(input, target);
  });
}

}  // namespace

void run_elementwise(Fused fused, const ArrayRef& target) {
  Space space(std::move(fused), {target});
  space.sort_by(target.layout.strides);
  space.merge_axes();
  if (reads_other_elements_of(space.fused, space.targets[0])) {
    const ArrayRef whole = allocate_array(space.device(), *target.element, space.shape());
    run_elementwise(std::move(space.fused), whole);
    return run_elementwise(fuse(whole), space.targets[0]);
  }
  for (const ArrayRef& input : space.fused.arrays) {
    if (const int axis = turned_axis(space, input); axis >= 0) return run_tiled(space, axis);
  }
  if (const int first = first_joined_axis(space); first < space.rank() - 1)
    return run_joined(space, first);
  space.launch("elementwise", {}, space.shape(), plain_kernel);
}

}  // namespace lanewise::detail::tensor
