// The backend for any GPU with a CUDA-like driver and compiler.
#pragma once

#include "backends/cuda/compiler.hpp"
#include "codegen/c_family/dialect.hpp"
#include "runtime/backend.hpp"

namespace lanewise::detail::cuda {

struct GpuDescription {
  const Driver* driver;
  int device;  // The driver's own number for it.
  Compiler compiler;
  std::vector<std::string> options;
  const c_family::Dialect* dialect;
  Target target;
  std::vector<std::string> foreign_options = {};  // Empty if it does not speak CUDA C++.
  bool has_cublas = false;
};

std::unique_ptr<Backend> open_gpu(const GpuDescription& gpu);

}  // namespace lanewise::detail::cuda
