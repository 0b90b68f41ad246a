#include "runtime/streams/device_core.hpp"

#include <algorithm>

#include "core/process.hpp"
#include "core/report.hpp"

namespace lanewise::detail {

DeviceCore::DeviceCore(const Candidate& candidate)
    : info(candidate.info), backend(candidate.open()), generation_(fork_generation()) {
  backend->target.group_lanes = info.limits.group_lanes;
  backend->target.shared_bytes = info.limits.shared_bytes;
}

bool DeviceCore::is_forked() const { return fork_generation() != generation_; }

void DeviceCore::require_usable() const {
  if (!is_forked()) return;
  throw DeviceError(
      fmt::format("{} was opened before this process was made by fork, and a child cannot use it.",
                  info.name),
      "fork before the first use of a device, or start the child with exec (\"spawn\").");
}

std::uint64_t finish(DeviceCore& device, StreamState& stream) {
  std::unique_lock lock(device.mutex);
  const std::uint64_t position = stream.submitted;
  const std::shared_ptr<Queue> queue = stream.queue;
  lock.unlock();
  // The owner of a native stream may have added work of its own, so it is always asked.
  if (queue != nullptr) queue->finish();
  lock.lock();
  stream.completed = std::max(stream.completed, position);
  return position;
}

void wait_until_idle(DeviceCore& device, Block& block,
                     void (*reached)(StreamState&, std::uint64_t)) {
  for (std::size_t k = 0;; ++k) {
    std::unique_lock lock(device.mutex);
    if (k == block.uses.size()) return;
    const Use use = block.uses[k];
    const std::uint64_t needed = std::max({use.read, use.write, use.inherited});
    const bool busy = needed > use.stream->completed;
    lock.unlock();
    if (busy) finish(device, *use.stream);
    if (reached != nullptr) reached(*use.stream, needed);
  }
}

}  // namespace lanewise::detail
