// The backend for the host's processor: vector code from LLVM, on every core.
#pragma once

#include <vector>

#include "runtime/driver/backend.hpp"

namespace lanewise::detail {

/// The device "cpu", which is unavailable without libLLVM.
std::vector<Candidate> discover_cpu();

}  // namespace lanewise::detail
