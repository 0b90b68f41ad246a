// Tangents and cotangents of a kernel's values, and the arithmetic on them.
#pragma once

#include <functional>

#include "derive/slopes.hpp"
#include "derive/subject.hpp"

namespace lanewise::detail::derive {

struct Change {
  Value value = no_value;  // If it is sure to be 0.
  bool has_gaps = false;   // See `scaled`.

  explicit operator bool() const { return value != no_value; }
};

/// For a value of this type.
Expr or_zero(ir::Builder& out, Change change, DType type);
Change sum_of(ir::Builder& out, Change a, Change b);

/// `change` times the slope of an arithmetic or math operation by one operand. `operand(k)` gives
/// its operands, and for -1 its result.
Change through(ir::Builder& out, const Instr& instr, int position, Change change,
               const std::function<Value(int)>& operand);
/// The positions that `through` asks for.
std::vector<int> slope_inputs(const Instr& instr, int position);

/// A slope is replaced only if it is not finite, which matters to the next derivative alone. The
/// kernel itself may replace every slope whose change is 0, which takes a quarter of the
/// operations.
Program cheapen_guards(const Program& program);

}  // namespace lanewise::detail::derive
