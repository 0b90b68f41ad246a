// The WebGPU backend: Vulkan, Metal and Direct3D 12 devices, through wgpu-native.
#pragma once

#include <vector>

#include "runtime/driver/backend.hpp"

namespace lanewise::detail {

std::vector<Candidate> discover_webgpu();

}  // namespace lanewise::detail
