// The `cuda` devices, through the driver API and NVRTC, both loaded at run time.
#pragma once

#include <vector>

#include "runtime/driver/backend.hpp"

namespace lanewise::detail {

std::vector<Candidate> discover_cuda();

/// What lowering needs to know about any NVIDIA GPU.
Target cuda_target();

}  // namespace lanewise::detail
