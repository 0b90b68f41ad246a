#include "compute/small_jobs.hpp"

namespace lanewise::detail {

bool suits_host_memory(const ir::Program& kernel, const DeviceState& device,
                       const LaunchCounts& counts, std::int64_t bytes) {
  return device.backend->maps_pinned && !device.backend->runs_on_host &&
         counts.on_device == nullptr && !counts.in_groups && counts.sizes.size() <= small_job &&
         bytes <= small_job && !kernel.any_of(kernel.body, [](const ir::Instr& instr) {
           return ir::is_loop(instr.op) || instr.op == Op::atomic;
         });
}

}  // namespace lanewise::detail
