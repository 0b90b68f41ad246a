// The axes that a kernel runs over, in a canonical form, so that many shapes share one kernel.
#pragma once

#include <array>
#include <vector>

#include "passes/facts.hpp"
#include "tensor/kernel_space.hpp"

namespace lanewise::detail::tensor {

/// A fused expression and the arrays that its results go to, all with one shape.
class Space {
 public:
  Space(Fused expression, std::vector<ArrayRef> results);

  const Shape& shape() const { return fused.shape; }
  int rank() const { return shape().rank(); }
  DeviceState& device() const { return targets[0].allocation->device; }
  bool is_on_gpu() const { return device().backend->target.placement == Placement::hardware; }

  /// Axis k becomes what `order[k]` was. Axes that it leaves out have size 1.
  void permute(const std::vector<int>& order);
  /// Drops axes of size 1, and sorts the others by falling stride in `guide`.
  void sort_by(const Shape& guide);
  /// Joins neighbouring axes that every array walks as one. At least one axis is left.
  void merge_axes();
  /// Makes one axis the last.
  void move_last(int axis);

  /// How many adjacent elements along `axis` make a thread's widest aligned access in all of these
  /// arrays that vary along it. It divides the size of the axis.
  int vector_width(int axis, const std::vector<const ArrayRef*>& among) const;
  std::vector<const ArrayRef*> inputs() const;

  DType index_type() const {
    return wide || shape().size() > narrow_index_limit / 2 ? int64 : int32;
  }

  /// Launches the kernel that `body(KernelSpace, extra...)` records, as `launch_library` does. It
  /// uses up the inputs.
  template <class Body, class... Extra>
  void launch(const char* name, const Shape& group, const Shape& counts, Body* body,
              const Extra&... extra) {
    const std::uint64_t repeating = hand_over_inputs();
    std::array<Number, max_rank> sizes;
    for (int axis = 0; axis < rank(); ++axis)
      sizes[axis] = {index_type(), static_cast<Bits>(shape()[axis])};
    launch_library(
        {.name = name, .group = group, .wide = index_type() == int64}, counts,
        [](const AnyLanes& lanes, Body* function, const auto& steps, std::uint64_t repeats,
           const auto& inputs, const auto& scalars, const auto& results, const auto& extents,
           const auto&... rest) {
          function(KernelSpace{lanes, steps, repeats, inputs, scalars, results, extents}, rest...);
        },
        fixed(body), fixed(fused.steps), fixed(repeating),
        as_in(std::span<const ArrayRef>(fused.arrays)), fused.scalars,
        as_inout(std::span<const ArrayRef>(targets)), std::span<const Number>(sizes.data(), rank()),
        extra...);
  }

  Fused fused;
  std::vector<ArrayRef> targets;
  bool wide = false;  // Asks for 64-bit indices whatever the size.

 private:
  template <class Visit>
  void each_layout(const Visit& visit);
  /// Gives them the form that `KernelSpace` describes, and returns its `repeating`.
  std::uint64_t hand_over_inputs();
};

}  // namespace lanewise::detail::tensor
