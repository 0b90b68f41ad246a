// The toolkit's nvcc as a child process, for sources whose host code NVRTC refuses.
#pragma once

#include "backends/cuda/toolkit.hpp"
#include "runtime/driver/cuda_code.hpp"

namespace lanewise::detail::cuda {

/// `architecture` is a compute capability that it knows, such as 90.
CudaCompiler nvcc_compiler(const ToolkitFiles& toolkit, int architecture);

}  // namespace lanewise::detail::cuda
