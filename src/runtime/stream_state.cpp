#include "runtime/stream_state.hpp"

#include <algorithm>

#include "core/report.hpp"
#include "runtime/device_state.hpp"
#include "runtime/interruption.hpp"
#include "runtime/submit.hpp"

namespace lanewise::detail {

void StreamState::touch(Block& block, bool writes, bool ordered) {
  Use* own = nullptr;
  for (Use& use : block.uses) {
    StreamState& other = *use.stream;
    if (&other == this) {
      own = &use;
      continue;
    }
    const std::uint64_t needed =
        std::max({use.inherited, ordered ? use.write : 0, ordered && writes ? use.read : 0});
    if (needed == 0) continue;
    if (awaited.size() <= other.slot) awaited.resize(other.slot + 1);
    if (needed <= awaited[other.slot]) continue;
    if (needed > other.completed) queue->wait(*other.queue->signal(false));
    awaited[other.slot] = needed > other.completed ? other.submitted : other.completed;
  }
  if (own == nullptr) own = &block.uses.emplace_back(Use{this});
  (writes ? own->write : own->read) = submitted;
}

void require_may_wait(DeviceState& device) {
  device.require_usable();
  if (active_recording(device) == nullptr) return;
  throw ValueError(
      fmt::format("the host cannot wait for {} while it records a graph: the work has not run.",
                  device.info.name),
      "read results, synchronise and time outside Graph::record.");
}

std::uint64_t finish(StreamState& stream) {
  std::unique_lock lock(stream.device.mutex);
  const std::uint64_t position = stream.submitted;
  const std::shared_ptr<Queue> queue = stream.queue;
  lock.unlock();
  // The owner of a native stream may have added work of its own, so it is always asked.
  if (queue != nullptr) queue->finish();
  lock.lock();
  stream.completed = std::max(stream.completed, position);
  return position;
}

void collect(StreamState& stream, std::uint64_t position) {
  std::vector<std::shared_ptr<const Recording>> ended;  // They are freed after the lock.
  const std::lock_guard lock(stream.device.mutex);
  stream.completed = std::max(stream.completed, position);
  stream.device.faults.collect();
  ended = stream.device.faults.take_ended_captures();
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

void finish_and_collect(StreamState& stream) {
  wait_interruptibly(stream);
  collect(stream, finish(stream));
  stream.device.loans.give_back();
}

void wait_until_idle(DeviceState& device, Block& block, bool report) {
  for (std::size_t k = 0;; ++k) {
    std::unique_lock lock(device.mutex);
    if (k == block.uses.size()) return;
    const Use use = block.uses[k];
    const std::uint64_t needed = std::max({use.read, use.write, use.inherited});
    const bool busy = needed > use.stream->completed;
    lock.unlock();
    if (busy) finish(*use.stream);
    if (report) collect(*use.stream, needed);
  }
}

}  // namespace lanewise::detail
