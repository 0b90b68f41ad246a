// What the four integer divisions give, from the quotient that truncates.
#pragma once

#include "ir/builder.hpp"

namespace lanewise::detail::passes {

/// `quotient` and `remainder` are those of `div` and `rem`, by `divisor`.
ir::Expr finish_division(Op op, ir::Expr quotient, ir::Expr remainder, ir::Expr divisor);

}  // namespace lanewise::detail::passes
