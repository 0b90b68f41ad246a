// The targets that export compiles for.
#pragma once

#include <string>

namespace lanewise::detail {

class DeviceState;

/// The `DryRun` for a name such as "cuda:sm_90". Throws if it is no target, or if its compiler
/// is missing.
DeviceState& open_target(const std::string& name);

}  // namespace lanewise::detail
