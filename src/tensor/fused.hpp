// A chain of elementwise work, flattened for one kernel.
#pragma once

#include <array>
#include <functional>
#include <string>
#include <vector>

#include "ir/builder.hpp"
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
  /// Equal for expressions with the same code.
  std::string key() const;
  /// Emits the steps. The kernel's parameters are the arrays, the scalars, and then any others.
  /// `read(k)` gives the element of array k.
  ir::Expr emit(ir::Builder& out, const std::function<ir::Expr(int)>& read) const;
};

/// These absorb the deferred work that they can, and queue the rest. The result has `type`.
Fused fuse(const Expression& expression, const Shape& shape, DType type);
Fused fuse(const Tensor& x, DType type);
/// Just the elements of one array.
Fused fuse(const ArrayRef& array);

}  // namespace lanewise::detail::tensor
