// The launches that export expects of a kernel, though it is told of none.
#pragma once

#include "runtime/launch/kernel_state.hpp"
#include "runtime/variants/dry_run.hpp"

namespace lanewise::detail::io {

/// The variants for aligned arrays at each size that changes the code, with and without the checks
/// that such arrays make needless, and for counts that the device holds.
std::vector<Wanted> usual_variants(KernelState& kernel, DeviceState& dry_run);

}  // namespace lanewise::detail::io
