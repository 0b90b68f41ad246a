// Stand-ins for processors that the host may not be.
#pragma once

#include <string>

#include "runtime/driver/backend.hpp"

namespace lanewise::tests {

/// "lowered_aarch64" or "lowered_avx512": the interpreter on code lowered for that processor, which
/// LLVM also compiles for it. Throws `DeviceError` without LLVM.
detail::Candidate other_processor(const std::string& name);

}  // namespace lanewise::tests
