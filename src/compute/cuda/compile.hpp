// Runs compilers on a source until one has built its entry point, and told its signature.
#pragma once

#include "compute/cuda/includes.hpp"
#include "compute/cuda/probe.hpp"
#include "compute/cuda/source.hpp"
#include "runtime/driver/cuda_code.hpp"

namespace lanewise::detail::cuda_source {

/// What the compiler gave, as the disk cache keeps it.
struct Compiled {
  std::string compiler;   // Its id.
  std::string entry;      // With its namespaces.
  std::string binary;     // With the answers of `probe_kernel`.
  std::string variables;  // A binary with those of `probe_variables`, or "".
  std::string ptx;        // If the GPU needs it.
};

/// Throws `ValueError` for an unknown entry point, and `CompileError`.
Compiled compile(const Source& source, std::span<const CudaCompiler> compilers,
                 const Includes& includes);

/// The variables that the user's own text declares, outside functions.
std::vector<Symbol> users_variables(const Symbols& symbols, const Includes& includes);

/// How the source declares each of a kernel's `count` parameters; or none, if that cannot be told.
/// It runs the compiler.
std::vector<std::string> declarations_of(const Source& source, const CudaCompiler& compiler,
                                         const FunctionName& kernel, std::size_t count);

}  // namespace lanewise::detail::cuda_source
