// NVIDIA's compilers, set up for a user's CUDA C++.
#pragma once

#include "backends/cuda/compiler.hpp"
#include "runtime/driver/cuda_code.hpp"

namespace lanewise::detail::cuda {

/// NVRTC, which is quick; and then nvcc if it is installed, which also takes any host code.
std::vector<CudaCompiler> foreign_compilers(const Compiler& nvrtc, int capability);

}  // namespace lanewise::detail::cuda
