// Gives a decomposition its derivatives, from one formula.
//
// The formula gives the results' tangents in tensors' functions, and is linear in the operands'.
// The backward pass is its transpose, which reverse mode finds by following it once on zeros. That
// run is deferred and never wanted, so it costs nothing.
#pragma once

#include <functional>

#include "linalg/batches.hpp"
#include "linalg/failure.hpp"

namespace lanewise::detail::dense {

/// A function's operands and results, all of rank 3.
struct Point {
  Tensors in, out;
};

/// A missing one is zeros.
using Changes = std::vector<std::optional<Tensor>>;

struct Rule {
  const char* name;
  int results;
  std::function<Tensors(const Tensors& in)> run;
  std::function<Tensors(const Point& at, const Changes& tangents)> push;
  /// The transpose of `push`, if following that would do needless work.
  std::function<Tensors(const Point& at, const Changes& cotangents)> pull = {};
  /// For each result, the entries that have no derivative, if there may be any. Their tangents are
  /// NaN, and a cotangent there that is not 0 is a fault.
  std::function<Changes(const Point& at)> undefined = {};
  Failure failure = Failure::vector_slope;
  /// Whether the backward pass needs the first operand. It never gets another.
  bool needs_operand = false;
};

/// Whether a derivative is being taken by what `x` depends on.
bool has_derivative(const Tensor& x);

Tensors follow(const Rule& rule, const Tensors& operands);

}  // namespace lanewise::detail::dense
