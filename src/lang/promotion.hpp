// The parts of typing that need more than types: the rule of each elementwise function, and the
// values of host numbers, which a Python kernel knows. lanewise/lang/typing.hpp has the table.
#pragma once

#include <span>

#include "lanewise/lang/function_list.hpp"
#include "lanewise/lang/value.hpp"

namespace lanewise::detail {

struct FunctionInfo {
  const char* name;
  TypeRule rule;
};
/// For the named functions, which come before `Function::where`.
LANEWISE_EXPORT const FunctionInfo& function_info(Function function);

/// A Python number as an operand. It keeps all its digits, but counts as the narrowest of int32,
/// int64 and uint64 that holds it, or as `default_float`.
LANEWISE_EXPORT TypedOperand python_literal(Number number, DType default_float);

/// The ruling on an operation of a Python kernel. A host integer widens the kernel's values only if
/// it must. Integers that have to become floats become `default_float`, or float64 if one has 64
/// bits.
LANEWISE_EXPORT Ruling rule_in_python(TypeRule rule, std::span<const TypedOperand> operands,
                                      DType default_float);

/// Makes a host float beside an integer into the integer that compares alike under `op`, which is
/// `eq`, `ne`, `lt` or `le`. float32 would round both.
LANEWISE_EXPORT void make_comparable(Op op, TypedOperand& left, TypedOperand& right);

}  // namespace lanewise::detail
