// What each elementwise function takes, gives and computes.
#pragma once

#include <optional>
#include <span>

#include "ir/builder.hpp"
#include "lang/promotion.hpp"

namespace lanewise::detail {

/// The operation that is the whole function, for numbers.
std::optional<Op> direct_op(Function function);

/// As in NumPy, a few exponents take far less work than `pow`. This is the function of one operand
/// that stands for it, with its special cases and at least its accuracy.
LANEWISE_EXPORT std::optional<Function> short_power(double exponent, DType type);

/// Emits a named function. The operands all have the type that its rule gives.
LANEWISE_EXPORT ir::Expr emit_function(Function function, std::span<const ir::Expr> operands);

}  // namespace lanewise::detail
