#include "runtime/device/backlog.hpp"

#include "runtime/device/device_state.hpp"

namespace lanewise::detail {

void before_write(Allocation& allocation) {
  if (allocation.later_reads != 0) allocation.device.backlog.load()->queue_readers(allocation);
}

void queue_results(DeviceState& device) {
  if (Backlog* backlog = device.backlog) backlog->queue_results();
}

void free_backlog_memory(DeviceState& device) {
  if (Backlog* backlog = device.backlog) backlog->free_memory();
}

}  // namespace lanewise::detail
