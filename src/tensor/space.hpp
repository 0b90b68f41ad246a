// The axes that a kernel runs over, in a canonical form, so that many shapes share one kernel.
#pragma once

#include <string>
#include <vector>

#include "runtime/library_kernels.hpp"
#include "tensor/fused.hpp"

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

  /// Equal for spaces with the same parameters and the same `read`.
  std::string key() const;
  DType index_type() const {
    return wide || shape().size() > narrow_index_limit / 2 ? int64 : int32;
  }
  /// Declares the inputs, the scalars and the targets.
  void declare(ir::Builder& out) const;
  int target_parameter(int k = 0) const {
    return static_cast<int>(fused.arrays.size() + fused.scalars.size()) + k;
  }
  ir::Expr extent(ir::Builder& out, int axis) const;
  /// An element of an input.
  ir::Expr read(ir::Builder& out, int input, std::vector<ir::Value> position) const;
  ir::Expr evaluate(ir::Builder& out, const std::vector<ir::Value>& position) const;
  /// Splits a row-major position among the first `count` axes.
  std::vector<ir::Value> unflatten(ir::Builder& out, ir::Expr flat, int count) const;

  /// The kernel's last parameters are the sizes of the axes. It uses up the inputs.
  void launch(KernelState& kernel, const LaunchCounts& counts);

  Fused fused;
  std::vector<ArrayRef> targets;
  bool wide = false;  // Asks for 64-bit indices whatever the size.

 private:
  template <class Visit>
  void each_layout(const Visit& visit);
  bool is_target(const ArrayRef& input) const;
};

}  // namespace lanewise::detail::tensor
