// Derivatives of code that maps numbers to numbers, such as a stencil's cell.
//
// Both emit into a builder's open block, and use variables, so `promote_variables` must follow.
// They add the sites and the `Local` arrays that they need. They throw `NotDifferentiable`.
#pragma once

#include <unordered_map>
#include <vector>

#include "ir/builder.hpp"

namespace lanewise::detail::derive {

/// The body of a program that has no variables, no functions and no `return_`. Its stores to arrays
/// in device memory, its prints and its checks are left out. Its other `load`s, `param`s and
/// positions are copied as they are, and carry no derivative.
struct Piece {
  const ir::Program& program;
  /// The instructions that stand for an input, in any block, each with that input's number. Several
  /// may stand for one input.
  std::unordered_map<ir::Value, int> inputs;
  /// Values that are visible at the end of the body.
  ir::Block outputs;
  /// If it is false, a pullback gives only the cotangents.
  bool wants_outputs = true;
};

struct Derived {
  ir::Block outputs;
  /// `ir::no_value` where it is sure to be 0.
  ir::Block changes;
  /// Whether one of them can be a 0 that stands for "no influence": see `scaled`.
  bool has_gaps = false;
};

/// Gives the outputs and their tangents. `inputs` and `tangents` have a value of `out` for each
/// input; a tangent may be `ir::no_value`.
Derived emit_tangents(ir::Builder& out, const Piece& piece, const ir::Block& inputs,
                      const ir::Block& tangents, bool has_gaps);

/// Gives the outputs, and a cotangent for each input that is `wanted`. `cotangents` has one for
/// each output, or `ir::no_value`.
Derived emit_pullback(ir::Builder& out, const Piece& piece, const ir::Block& inputs,
                      const std::vector<bool>& wanted, const ir::Block& cotangents, bool has_gaps);

}  // namespace lanewise::detail::derive
