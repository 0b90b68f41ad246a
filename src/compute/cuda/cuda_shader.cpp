#include "compute/cuda/cuda_shader.hpp"

namespace lanewise::detail {

std::shared_ptr<ShaderState> read_cuda_shader(std::string_view, const ShaderOptions&) {
  throw Unsupported("this build has no reader of CUDA C++.", "write it as an lw::Kernel.");
}

}  // namespace lanewise::detail
