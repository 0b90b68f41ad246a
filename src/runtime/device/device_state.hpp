// An opened device: its backend, streams, memory and code.
#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "runtime/device/code_cache.hpp"
#include "runtime/memory/memory_pool.hpp"
#include "runtime/memory/observer.hpp"
#include "runtime/reports/fault_tracker.hpp"
#include "runtime/streams/profile.hpp"

namespace lanewise::detail {

class Backlog;

/// It is never destroyed, so that handles can be, in any order and at exit too.
class DeviceState : public DeviceCore {
 public:
  static DeviceState& open(const Candidate& candidate);

  StreamState& default_stream() { return *default_stream_; }
  std::unique_ptr<Queue> create_queue() {
    return pool.with_room([&] { return backend->create_queue(); });
  }
  /// A stream on this queue. Dropping the last reference waits for its work.
  std::shared_ptr<StreamState> add_stream(std::unique_ptr<Queue> queue);

  /// Waits for every stream, and collects.
  void finish_streams();

  MemoryPool pool{*this};
  CodeCache code{*this, pool};
  DeviceProfile profile{info.name};
  FaultTracker faults{*this};

  std::atomic<Backlog*> backlog = nullptr;

  /// Those of other libraries that launches have run on, by the driver's handle.
  std::map<void*, std::shared_ptr<StreamState>> guests;

 private:
  explicit DeviceState(const Candidate& candidate);
  void retire(StreamState& stream) noexcept;
  void free_slot(StreamState& stream);
  void finish_at_exit() noexcept;

  StreamState* default_stream_;
};

/// A new contiguous array, not cleared.
LANEWISE_EXPORT ArrayRef allocate_array(DeviceState& device, const ElementType& element,
                                        const Shape& shape, MemoryKind kind = MemoryKind::device);

/// After the host has seen a stream reach `position`: prints what kernels have printed, and posts
/// the faults that have arrived. It takes the device's lock.
void collect(StreamState& stream, std::uint64_t position);

}  // namespace lanewise::detail
