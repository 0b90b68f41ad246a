#include "runtime/work/waits.hpp"

#include "core/report.hpp"
#include "runtime/device/backlog.hpp"
#include "runtime/device/peers.hpp"
#include "runtime/streams/interruption.hpp"
#include "runtime/work/recording.hpp"

namespace lanewise::detail {

void require_may_wait(DeviceState& device) {
  device.require_usable();
  if (active_recording(device) == nullptr) return;
  throw ValueError(
      fmt::format("the host cannot wait for {} while it records a graph: the work has not run.",
                  device.info.name),
      "read results, synchronise and time outside Graph::record.");
}

void finish_and_collect(StreamState& stream) {
  wait_interruptibly(stream.device, stream);
  collect(stream, finish(stream.device, stream));
  stream.device.pool.borrowed.give_back();
}

void synchronize(DeviceState& device) {
  require_may_wait(device);
  queue_results(device);
  finish_replays(device);
  device.finish_streams();
  device.pool.borrowed.give_back();
  throw_thread_fault(true);
}

void throw_arrived_fault(DeviceState& device) {
  if (device.faults.is_open()) {
    device.require_usable();
    const std::lock_guard lock(device.mutex);
    device.faults.poll();
  }
  throw_thread_fault();
}

void throw_read_fault(Allocation& array) {
  const std::lock_guard lock(array.device.mutex);
  throw_read_fault(array.claims);
}

}  // namespace lanewise::detail
