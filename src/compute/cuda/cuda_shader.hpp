// A user's CUDA C++ as a shader.
#pragma once

#include "compute/shader_state.hpp"

namespace lanewise::detail {

std::shared_ptr<ShaderState> read_cuda_shader(std::string_view source,
                                              const ShaderOptions& options);

}  // namespace lanewise::detail
