// Generates LLVM IR that runs a kernel's lanes in explicit vectors.
#pragma once

#include <string>

#include "codegen/llvm/machine.hpp"
#include "ir/program.hpp"

namespace lanewise::detail::llvm_ir {

/// The text of a module, for LLVM 15 or later, that defines the symbols of `calling.hpp`. The
/// program is fully lowered for `machine.target()`.
std::string generate(const ir::Program& program, const Machine& machine);

}  // namespace lanewise::detail::llvm_ir
