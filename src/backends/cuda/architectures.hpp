// What each compute capability can do, whether or not such a GPU is here.
#pragma once

#include "backends/cuda/compiler.hpp"
#include "codegen/c_family/dialect.hpp"
#include "runtime/variants/dry_run.hpp"

namespace lanewise::detail::cuda {

/// For a capability such as 90, with what that compiler can reach. One that could not be loaded
/// stands for a recent one, which has made the code in a file.
Target target_for(const Compiler& compiler, int capability);

/// How the code for a target such as "cuda:sm_90" suits a GPU.
CodeLoader::Fit fit_on(int capability, const std::string& target);

CrossCompiler cross_compiler(const std::string& target);

/// As `Backend::compiler_id`.
std::string compiler_id(const Compiler& compiler, const std::vector<std::string>& options);

/// CUDA C++ for a lowered program. Throws `Unsupported` if it has too many arguments.
std::string source_for(const ir::Program& program, const c_family::Dialect& dialect);

}  // namespace lanewise::detail::cuda
