// A source compiled for one kind of GPU, from memory, the disk or the compiler.
#pragma once

#include <memory>

#include "compute/cuda/probe.hpp"
#include "compute/cuda/source.hpp"
#include "runtime/driver/cuda_code.hpp"

namespace lanewise::detail::cuda_source {

/// A `__constant__` or `__device__` variable.
struct Variable {
  std::string name;
  std::string symbol;
  Type type;
  bool is_typed = false;     // False if the compiler told only its size.
  bool is_writable = false;  // By kernels.
};

struct Program {
  std::string target;     // What `target_of` gave.
  CudaCompiler compiler;  // The one that took it.
  FunctionName entry;
  std::string symbol;
  std::string image;  // For the driver.
  std::vector<Type> parameters;
  std::vector<Variable> variables;
};

/// Equal for lists of compilers that give the same programs.
std::string target_of(std::span<const CudaCompiler> compilers);

/// Throws `ValueError` for an unknown entry point, and `CompileError`.
std::shared_ptr<const Program> build(const Source& source, std::span<const CudaCompiler> compilers);

}  // namespace lanewise::detail::cuda_source
