#include "tensor/elementwise_kernels.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "tensor/job.hpp"
#include "tensor/tiled_elementwise.hpp"

namespace lanewise::detail::tensor {
namespace {

using ir::Expr;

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

/// Inputs that do not walk the joined axes as one get their positions by division. That is a
/// product and a shift, whose two numbers for each axis are the expression's last scalars.
void run_joined(Space& space, int first) {
  const int last = space.rank() - 1;
  std::string joined;
  for (ArrayRef& array : space.fused.arrays) joined += join_axes(array.layout, first) ? 'j' : 's';
  join_axes(space.targets[0].layout, first);
  const int magic = space.target_parameter();
  Shape lanes;
  for (int axis = 0; axis <= first; ++axis) lanes.push_back(space.shape()[axis]);
  for (int axis = last; axis > first; --axis) {
    const auto size = static_cast<std::uint64_t>(space.shape()[axis]);
    const int shift = static_cast<int>(std::bit_width(size - 1)) - 1;
    space.fused.scalars.emplace_back(static_cast<std::uint32_t>((1ULL << (32 + shift)) / size + 1));
    space.fused.scalars.emplace_back(static_cast<std::uint32_t>(shift));
    lanes[first] *= space.shape()[axis];
  }
  const auto build = [&](ir::Builder& out) {
    out.program().rank = first + 1;
    space.declare(out);
    Position whole(space.rank(), out.constant(int32, 0));
    for (int axis = 0; axis < first; ++axis) whole[axis] = out.query(Op::index, int32, axis);
    Expr rest = out.query(Op::index, int32, first);
    Position split = whole;
    whole[last] = rest;
    for (int axis = last; axis > first; --axis) {
      const auto number = [&](int k) {
        return out.query(Op::param, uint32, 0, magic + 2 * (last - axis) + k);
      };
      const Expr quotient =
          (out.apply(Op::mul_high, {as_unsigned(rest), number(0)}) >> (number(1) & 31)).cast(int32);
      split[axis] = rest - quotient * space.extent(out, axis);
      rest = quotient;
    }
    split[first] = rest;
    emit_store(out, space.target_parameter(), whole, space.fused.emit(out, [&](int input) {
      return space.read(out, input, joined[input] == 'j' ? whole : split);
    }));
  };
  space.launch(*library_kernel(space.key() + joined + key_of(first), "joined elementwise", build),
               {lanes});
}

bool reads_other_elements_of(const Fused& fused, const ArrayRef& target) {
  return std::ranges::any_of(fused.arrays, [&](const ArrayRef& input) {
    return (input.allocation != target.allocation || input.layout != target.layout) &&
           share_bytes(input, target);
  });
}

}  // namespace

std::shared_ptr<KernelState> plain_kernel(const Space& space) {
  return library_kernel(space.key(), "elementwise", [&](ir::Builder& out) {
    out.program().rank = space.rank();
    space.declare(out);
    Position position;
    for (int axis = 0; axis < space.rank(); ++axis)
      position.push_back(out.query(Op::index, space.index_type(), axis));
    emit_store(out, space.target_parameter(), position, space.evaluate(out, position));
  });
}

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
  space.launch(*plain_kernel(space), {space.shape()});
}

}  // namespace lanewise::detail::tensor
