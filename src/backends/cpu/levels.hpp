// The levels of x86-64, which are the processors that export can compile for.
#pragma once

#include <optional>

#include "codegen/llvm/machine.hpp"
#include "runtime/variants/dry_run.hpp"

namespace lanewise::detail::cpu {

/// Of a target such as "cpu:x86-64-v3", if this processor runs its code and `LANEWISE_CPU_ISA`
/// allows that. It needs no LLVM.
std::optional<llvm_ir::Machine> usable_level(const std::string& target);

CrossCompiler cross_compiler(const std::string& target);

}  // namespace lanewise::detail::cpu
