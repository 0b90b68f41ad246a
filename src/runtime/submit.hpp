// The one way in which work reaches a queue: now, or through the graph that is being recorded.
#pragma once

#include <functional>
#include <mutex>
#include <span>
#include <string_view>
#include <vector>

#include "runtime/device_state.hpp"
#include "runtime/peers.hpp"
#include "runtime/scopes.hpp"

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

/// The work of a graph.
struct Recording {
  explicit Recording(DeviceState& owner);
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;
  ~Recording() = default;

  /// Keeps `work`, which must own everything that it needs apart from the allocations.
  void add(std::span<const Touch> used, std::function<void(Queue&)> work);
  /// Fills `touches`, once all has been added.
  void seal();
  void run_steps(Queue& queue) const;

  struct Held {
    std::shared_ptr<Allocation> allocation;
    bool writes, reads;
  };

  DeviceState& device;
  const std::uint64_t number;
  std::vector<std::function<void(Queue&)>> steps;
  std::vector<Held> held;
  std::vector<Touch> touches;  // One for each allocation.
  std::shared_ptr<Mailbox> mailbox;
  bool is_reproducible = false;  // Whether it was begun in such a scope.
  /// Its steps run in order, so their fixed-point sums take turns with one array.
  ArrayRef scratch;
};

/// The recording that this thread is making on a device, or null.
Recording* active_recording(const DeviceState& device);
/// Whether it is making one on any.
bool is_recording();

/// While it lives, this thread's work goes to `recording`, or to its streams if that is null.
class RecordingScope {
 public:
  explicit RecordingScope(Recording* recording);
  ~RecordingScope();
  RecordingScope(const RecordingScope&) = delete;
  RecordingScope& operator=(const RecordingScope&) = delete;

 private:
  Recording* outer_;
  Birth outer_birth_;
};

/// Throws if it is the result of a graph that has not run yet.
void require_written(const Allocation& allocation);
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
