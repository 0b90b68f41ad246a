// The one way in which work reaches a queue: now, or through the graph that is being recorded.
#pragma once

#include <functional>
#include <mutex>
#include <span>
#include <string_view>
#include <vector>

#include "runtime/device_state.hpp"
#include "runtime/scopes.hpp"

namespace lanewise::detail {

/// An allocation that a piece of work uses.
struct Touch {
  const std::shared_ptr<Allocation>* allocation;
  bool writes;
};

/// Holds the device's lock, and has ordered this thread's stream for one piece of work.
class Submission {
 public:
  Submission(DeviceState& device, std::span<const Touch> touches);

  /// Calls `work(queue)`, and times it if a profile is being taken.
  template <class Work>
  void run(const char* category, std::string_view name, const Work& work) {
    if (!DeviceProfile::enabled()) return work(*stream.queue);
    std::unique_ptr<Fence> start = stream.device.profile.begin(*stream.queue);
    work(*stream.queue);
    stream.device.profile.end(*stream.queue, std::move(start), stream.slot, category, name);
  }

  StreamState& stream;

 private:
  Submission(ThreadChoice::Route route, std::span<const Touch> touches);

  std::unique_lock<std::mutex> lock_;
};

/// The work of a graph.
struct Recording {
  /// Keeps `work`, which must own everything that it needs apart from the allocations.
  void add(std::span<const Touch> touches, std::function<void(Queue&)> work);

  DeviceState& device;
  std::vector<std::function<void(Queue&)>> steps = {};
  std::vector<std::pair<std::shared_ptr<Allocation>, bool>> allocations = {};  // And if written.
  std::shared_ptr<Mailbox> mailbox = {};
};

/// The recording that this thread is making on a device, or null.
Recording* active_recording(const DeviceState& device);

/// While it lives, this thread's work goes to `recording`, or to its streams if that is null.
class RecordingScope {
 public:
  explicit RecordingScope(Recording* recording);
  ~RecordingScope();
  RecordingScope(const RecordingScope&) = delete;
  RecordingScope& operator=(const RecordingScope&) = delete;

 private:
  Recording* outer_;
};

/// Adds `work(queue)` to this thread's recording or stream.
template <class Work>
void submit(DeviceState& device, std::span<const Touch> touches, std::string_view name,
            const Work& work, const char* category = "copy") {
  if (Recording* recording = active_recording(device)) return recording->add(touches, work);
  device.pool.with_room([&] { Submission(device, touches).run(category, name, work); });
}

}  // namespace lanewise::detail
