#include "runtime/work/recording.hpp"

#include <algorithm>
#include <utility>

#include "core/report.hpp"
#include "runtime/device/backlog.hpp"

namespace lanewise::detail {
namespace {

thread_local Recording* thread_recording = nullptr;

}  // namespace

Recording::Recording(DeviceState& owner)
    : device(owner), number([] {
        static std::atomic<std::uint64_t> last = 0;
        return ++last;
      }()) {}

void Recording::add(std::span<const Touch> used, std::function<void(Queue&)> work) {
  ready_for(device, used);
  for (const Touch& touch : used) {
    Allocation& allocation = **touch.allocation;
    held.push_back({*touch.allocation, touch.writes, touch.reads});
    if (touch.writes && allocation.birth.graph == number && allocation.birth.is_result)
      allocation.awaits_graph = true;
  }
  steps.push_back(std::move(work));
}

void Recording::seal() {
  std::ranges::sort(held, {}, &Held::allocation);
  std::vector<Held> merged;
  for (Held& next : held) {
    if (merged.empty() || merged.back().allocation != next.allocation)
      merged.push_back({std::move(next.allocation), false, false});
    merged.back().writes |= next.writes;
    merged.back().reads |= next.reads;
  }
  held = std::move(merged);
  for (const Held& each : held) {
    const bool is_own = each.writes && each.allocation->birth.graph == number;
    touches.push_back({&each.allocation, each.writes, each.reads && !is_own});
  }
}

void Recording::run_steps(Queue& queue) const {
  for (const auto& step : steps) step(queue);
}

Recording* active_recording(const DeviceState& device) {
  Recording* recording = thread_recording;
  if (recording == nullptr || &recording->device == &device) return recording;
  throw ValueError(fmt::format("{} is used while a graph is recorded on {}.", device.info.name,
                               recording->device.info.name),
                   "keep a graph's work on its own device.");
}

bool is_recording() { return thread_recording != nullptr; }

RecordingScope::RecordingScope(Recording* recording)
    : outer_(std::exchange(thread_recording, recording)), outer_birth_(Birth::now()) {
  Birth::now() = {recording != nullptr ? recording->number : Birth::now().graph,
                  recording != nullptr};
}

RecordingScope::~RecordingScope() {
  thread_recording = outer_;
  Birth::now() = outer_birth_;
}

void require_written(const Allocation& allocation) {
  if (!allocation.awaits_graph.load(std::memory_order_relaxed)) return;
  throw ValueError("an array is read that a graph computes, but the graph has not run yet.",
                   "launch the graph first, or record it again if its recording failed.");
}

DeviceState& ready_for(DeviceState& device, std::span<const Touch> touches) {
  device.require_usable();
  if (observer() != nullptr) require_unfollowed(touches);
  for (const Touch& touch : touches) {
    if (touch.writes) before_write(**touch.allocation);
  }
  return device;
}

}  // namespace lanewise::detail
