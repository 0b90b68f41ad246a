// The one way in which work reaches a queue: now, or through the graph that is being recorded.
#pragma once

#include <functional>
#include <mutex>
#include <span>
#include <string_view>
#include <vector>

#include "runtime/device/peers.hpp"
#include "runtime/device/scopes.hpp"
#include "runtime/work/recording.hpp"

namespace lanewise::detail {

/// Holds the device's lock, and has ordered this thread's stream for one piece of work.
class Submission {
 public:
  Submission(DeviceState& device, std::span<const Touch> touches);

  /// Calls `work(queue)`, and times it if a profile is being taken. Returns whether it is known
  /// already to have reported a fault to `slot`.
  template <class Work>
  bool run(const char* category, std::string_view name, const Work& work,
           FaultTracker::Slot slot = {}) {
    if (DeviceProfile::enabled()) {
      std::unique_ptr<Fence> start = stream.device.profile.begin(*stream.queue);
      work(*stream.queue);
      stream.device.profile.end(*stream.queue, std::move(start), stream.slot, category, name);
    } else {
      work(*stream.queue);
    }
    return finish(slot);
  }

  StreamState& stream;

 private:
  Submission(ThreadChoice::Route route, std::span<const Touch> touches);
  bool finish(FaultTracker::Slot slot);

  std::span<const Touch> touches_;
  Peer::Streams others_;  // The peers' streams that need events to keep order with this one.
  std::unique_lock<std::mutex> lock_;
};

/// After a launch that has faulted: throws if the host can read one of its arrays unseen.
void throw_if_on_host_arrays(std::span<const Touch> touches);

/// Adds `work(queue)` to this thread's recording or stream.
template <class Work>
void submit(DeviceState& device, std::span<const Touch> touches, std::string_view name,
            const Work& work, const char* category = "copy") {
  if (Recording* recording = active_recording(device)) return recording->add(touches, work);
  note_writes(touches);
  device.pool.with_room([&] { Submission(device, touches).run(category, name, work); });
}

}  // namespace lanewise::detail
