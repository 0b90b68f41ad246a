// Makes the machine code of an exported file.
#pragma once

#include "runtime/variants/dry_run.hpp"

namespace lanewise::detail {

/// Compiles those variants, and for those without a fallback also one that suits any arrays and
/// sizes.
StoredCode compile_ahead(DeviceState& dry_run, const std::vector<Wanted>& wanted);

}  // namespace lanewise::detail
