// The work that a thread puts into a graph in place of its streams.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "runtime/device/device_state.hpp"

namespace lanewise::detail {

/// The work of a graph.
struct Recording : RecordedWork {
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
  bool is_reproducible = false;  // Whether it was begun in such a scope.
  /// Its steps run in order, so their fixed-point sums take turns with one array.
  ArrayRef scratch;
};

/// The recording that this thread is making on a device, or null.
Recording* active_recording(const DeviceState& device);
/// Whether it is making one on any.
LANEWISE_EXPORT bool is_recording();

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
/// Comes before any work is queued or recorded. It refuses work that would lose a derivative, and
/// queues the readers of what will be written.
DeviceState& ready_for(DeviceState& device, std::span<const Touch> touches);

}  // namespace lanewise::detail
