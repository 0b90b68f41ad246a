#include "gradient/launch.hpp"

#include "lanewise/core/error.hpp"

namespace lanewise::detail::gradient {

void perform_launch(const std::shared_ptr<KernelState>& /*kernel*/, const LaunchCounts& /*counts*/,
                    std::span<const Argument> /*arguments*/) {
  throw NotDifferentiable("a kernel has no derivative.", "use custom_vjp.");
}

}  // namespace lanewise::detail::gradient
