// What each elementwise function takes, gives and computes.
#pragma once

#include <span>

#include "ir/builder.hpp"
#include "lanewise/tensor/function.hpp"

namespace lanewise::detail::tensor {

/// How a function treats the type to which its operands promote.
enum class Rule : std::uint8_t {
  any,       // Keeps it.
  number,    // Keeps it, and refuses bool.
  bits,      // Keeps it, and refuses floats.
  integer,   // Keeps it, and refuses both.
  real,      // Makes an integer the smallest float that holds it.
  quotient,  // Makes an integer float64.
  test,      // Keeps it, and gives bool.
  logical,   // Makes it bool.
};

struct FunctionInfo {
  const char* name;
  Rule rule;
};
/// For the named functions, which come before `Function::where`.
const FunctionInfo& info(Function function);

/// Emits a named function. The operands all have the type that its rule gives.
ir::Expr emit_function(Function function, std::span<const ir::Expr> operands);

}  // namespace lanewise::detail::tensor
