// How code says that a value's derivative is not that of the steps which compute it.
//
// A mark is a `select` on `true`, so it gives its first value. Derivatives pass only through its
// second. `simplify` keeps marks, and `drop_slope_marks` removes them before a kernel is lowered.
#pragma once

#include "ir/builder.hpp"

namespace lanewise::detail::ir {

inline constexpr Bits slope_mark = 2;

inline bool is_slope_mark(const Instr& instr) {
  return instr.op == Op::select && instr.bits == slope_mark;
}

/// `value`, with the derivatives of `model`, which is computed only for those.
inline Expr with_slope_of(Expr value, Expr model) {
  Builder& out = *value.builder;
  return out.emit({.op = Op::select,
                   .type = value.type(),
                   .args = {out.boolean(true), value, model},
                   .bits = slope_mark});
}

inline Expr without_slope(Expr value) { return with_slope_of(value, value.like(0)); }

/// A test that saves work where values are zero. Their derivatives need not be, so a derivative
/// takes it for false.
inline Expr shortcut(Expr test) { return with_slope_of(test, test.builder->boolean(false)); }

}  // namespace lanewise::detail::ir
