// hiprtc, set up for a user's CUDA C++.
#pragma once

#include "backends/cuda/compiler.hpp"
#include "runtime/driver/cuda_code.hpp"

namespace lanewise::detail::hip {

std::vector<CudaCompiler> foreign_compilers(const cuda::Compiler& hiprtc,
                                            const std::string& architecture);

}  // namespace lanewise::detail::hip
