// The meaning of each arithmetic operation, used by the interpreter and by constant folding.
#pragma once

#include "ir/program.hpp"

namespace lanewise::detail::ir {

/// The result of an operation for which `is_arithmetic` or `is_fast_math` holds. `operand` is the
/// type of its first operand, and `result` that of the instruction.
Bits evaluate(Op op, DType operand, DType result, Bits a, Bits b = 0, Bits c = 0);

/// What an atomic operation leaves in memory.
Bits evaluate_atomic(Atomic kind, DType type, Bits old, Bits value, Bits expected);

/// The operation that `add`, `min`, `max` or a bitwise atomic applies.
Op combining_op(Atomic kind);

}  // namespace lanewise::detail::ir
