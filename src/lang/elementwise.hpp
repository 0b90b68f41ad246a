// What each elementwise function takes, gives and computes.
#pragma once

#include <span>

#include "ir/builder.hpp"
#include "lang/promotion.hpp"

namespace lanewise::detail {

/// Emits a named function. The operands all have the type that its rule gives.
ir::Expr emit_function(Function function, std::span<const ir::Expr> operands);

}  // namespace lanewise::detail
