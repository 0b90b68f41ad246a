// A `Space` as its kernel sees it: the arrays, the sizes, and the code of the fused expression.
#pragma once

#include "tensor/fused.hpp"
#include "tensor/kernels.hpp"

namespace lanewise::detail::tensor {

/// One step of an expression that is not an input. `operands` are converted to `operand_type`.
Value compute_step(Function function, DType operand_type, const std::vector<Value>& operands);

struct KernelSpace {
  int rank() const { return static_cast<int>(extents.size()); }
  /// Of the expression.
  DType type() const { return steps.back().type; }
  const AnyArray& input(int k) const { return inputs[k] ? inputs[k] : targets[0]; }

  /// An element of an input.
  Value read(int k, Position position) const;
  /// The expression, where `read_input(k)` gives the element of input k.
  Value evaluate_with(const std::function<Value(int)>& read_input) const;
  Value evaluate(const Position& position) const;
  /// Splits a row-major position among the first `count` axes.
  Position unflatten(const Value& flat, int count) const;

  const AnyLanes& launch;
  const std::vector<Step>& steps;
  /// A bit for each input that is the same all along the last axis.
  std::uint64_t repeating;
  /// An input that is the first target is absent, so that the two do not count as overlapping.
  const std::vector<AnyArray>& inputs;
  const std::vector<Value>& scalars;
  const std::vector<AnyArray>& targets;
  /// The size of each axis.
  const std::vector<Value>& extents;
};

}  // namespace lanewise::detail::tensor
