// The `hip` devices: the CUDA backend's code on AMD's HIP and hiprtc, both loaded at run time.
#pragma once

#include <vector>

#include "runtime/driver/backend.hpp"

namespace lanewise::detail {

std::vector<Candidate> discover_hip();

/// What lowering needs to know about an AMD GPU whose wavefronts have 32 or 64 lanes.
Target hip_target(const std::string& architecture, int wavefront);

}  // namespace lanewise::detail
