// Calls of the IR's functions, which are written at their first call.
#pragma once

#include "codegen/llvm/body.hpp"

namespace lanewise::detail::llvm_ir {

/// The parameters that every function starts with. They are also the operands for them.
std::string common_parameters(const ir::Program& program);

/// Calls a function for the lanes of `mask`, and gives its results.
std::vector<Reg> write_call(Context& caller, ir::Value function, const Reg& mask,
                            std::vector<Reg> arguments);

}  // namespace lanewise::detail::llvm_ir
