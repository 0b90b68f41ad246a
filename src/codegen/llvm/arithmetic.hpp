// Arithmetic on the lanes of a vector, which stays scalar for as long as it can.
#pragma once

#include <vector>

#include "codegen/llvm/patterns.hpp"
#include "codegen/llvm/writer.hpp"
#include "ir/program.hpp"

namespace lanewise::detail::llvm_ir {

/// The values of a vector's lanes. With a `step`, both are scalars, and lane k holds
/// `value + k * step`, wrapping.
struct Lanes {
  Reg value;
  Reg step = {};

  bool has_step() const { return !step.name.empty(); }
  bool is_uniform() const { return !value.vector && !has_step(); }
  bool is_consecutive() const { return step.is(1); }
};

inline Lanes consecutive(const Reg& first) { return {first, integer(first.type, 1)}; }

/// The lanes in one register: a scalar if they are uniform.
Reg spread(Writer& out, const Lanes& lanes);

/// An arithmetic or fast operation. Only the lanes of `mask` hold operands that are known to be
/// valid for it.
Lanes compute(Writer& out, Op op, DType type, const std::vector<Lanes>& args, const Reg& mask);

/// Gives each lane the value of `source` in the lane that it has `chosen`.
Reg shuffle(Writer& out, const Reg& source, const Reg& chosen);
/// The same for choices that are known, which LLVM compiles far sooner.
Reg shuffle(Writer& out, const Reg& source, const Pattern& chosen);

}  // namespace lanewise::detail::llvm_ir
