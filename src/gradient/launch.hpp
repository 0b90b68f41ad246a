// The derivative of a kernel's launch.
#pragma once

#include <memory>
#include <span>

#include "runtime/memory/observer.hpp"

namespace lanewise::detail::gradient {

/// Some argument's memory carries a derivative.
void perform_launch(const std::shared_ptr<KernelState>& kernel, const LaunchCounts& counts,
                    std::span<const Argument> arguments);

}  // namespace lanewise::detail::gradient
