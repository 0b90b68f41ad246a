#include "runtime/submit.hpp"

#include <algorithm>
#include <utility>

#include "core/report.hpp"

namespace lanewise::detail {
namespace {

thread_local Recording* thread_recording = nullptr;

DeviceState& ready_for(DeviceState& device, std::span<const Touch> touches) {
  device.require_usable();
  for (const Touch& touch : touches) {
    if (touch.writes) settle_readers(**touch.allocation);
  }
  return device;
}

}  // namespace

Submission::Submission(DeviceState& device, std::span<const Touch> touches)
    : Submission(ThreadChoice::route(ready_for(device, touches)), touches) {}

Submission::Submission(ThreadChoice::Route route, std::span<const Touch> touches)
    : stream(route.stream), lock_(stream.device.mutex) {
  ++stream.submitted;
  for (const Touch& touch : touches) {
    Allocation& allocation = **touch.allocation;
    if (touch.writes && route.ordered) {
      while (const int downloads = allocation.downloads) allocation.downloads.wait(downloads);
    }
    stream.touch(*allocation.block, touch.writes, route.ordered);
  }
}

void Recording::add(std::span<const Touch> touches, std::function<void(Queue&)> work) {
  ready_for(device, touches);
  for (const Touch& touch : touches) allocations.emplace_back(*touch.allocation, touch.writes);
  steps.push_back(std::move(work));
}

Recording* active_recording(const DeviceState& device) {
  Recording* recording = thread_recording;
  if (recording == nullptr || &recording->device == &device) return recording;
  throw ValueError(fmt::format("{} is used while a graph is recorded on {}.", device.info.name,
                               recording->device.info.name),
                   "keep a graph's work on its own device.");
}

RecordingScope::RecordingScope(Recording* recording)
    : outer_(std::exchange(thread_recording, recording)) {}

RecordingScope::~RecordingScope() { thread_recording = outer_; }

}  // namespace lanewise::detail
