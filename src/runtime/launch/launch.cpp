#include "runtime/launch/launch.hpp"

#include "runtime/launch/kernel_state.hpp"
#include "runtime/launch/reproducible_kernel.hpp"

namespace lanewise::detail {

void launch_kernel(KernelState& kernel, DeviceState& device, const LaunchCounts& counts,
                   std::span<const Argument> arguments) {
  if (!kernel.depends_on_order() || !ThreadChoice::is_reproducible())
    return launch_unchanged(kernel, device, counts, arguments);
  std::call_once(kernel.makes_reproducible, [&] {
    kernel.reproducible =
        std::make_shared<ReproducibleKernel>(kernel.program(), kernel.takes_any_rank());
  });
  kernel.reproducible->launch(device, counts, arguments);
}

}  // namespace lanewise::detail
