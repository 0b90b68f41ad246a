// A chain of elementwise work, flattened for one kernel.
#pragma once

#include <vector>

#include "tensor/storage.hpp"

namespace lanewise::detail::tensor {

struct Step {
  Function function;
  DType type;
  DType operand_type = type;
  /// Earlier steps; for an input, its position among the arrays or the scalars.
  std::vector<int> operands = {};
};

struct Fused {
  Shape shape;
  std::vector<Step> steps;       // The last gives the result.
  std::vector<ArrayRef> arrays;  // Each with `shape`.
  std::vector<Number> scalars;   // Arguments of the kernel, so that new values compile nothing.

  DType type() const { return steps.back().type; }
};

/// These absorb the deferred work that they can, and queue the rest. The result has `type`.
Fused fuse(const Expression& expression, const Shape& shape, DType type);
Fused fuse(const Tensor& x, DType type);
/// Just the elements of one array.
Fused fuse(const ArrayRef& array);

}  // namespace lanewise::detail::tensor
