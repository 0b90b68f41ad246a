// The moments at which a higher layer must queue work that it has put off.
#pragma once

namespace lanewise::detail {

class Allocation;
class DeviceState;

/// A device has at most one. It is called under none of the runtime's locks.
class Backlog {
 public:
  Backlog() = default;
  virtual ~Backlog() = default;
  Backlog(const Backlog&) = delete;
  Backlog& operator=(const Backlog&) = delete;

  virtual void queue_readers(Allocation& allocation) = 0;
  virtual void queue_results() = 0;
  virtual void free_memory() = 0;
};

/// Queues the work that will read an allocation, because a write to it follows.
void before_write(Allocation& allocation);
/// Queues this thread's results, because a wait follows; or those of its recording, which ends.
void queue_results(DeviceState& device);
/// Queues work that keeps memory alive for no good: more than its results would take.
void free_backlog_memory(DeviceState& device);

}  // namespace lanewise::detail
