#include "runtime/submit.hpp"

#include <algorithm>
#include <utility>

#include "core/report.hpp"
#include "runtime/adopted_queue.hpp"

namespace lanewise::detail {
namespace {

thread_local Recording* thread_recording = nullptr;
thread_local Birth thread_birth;

DeviceState& ready_for(DeviceState& device, std::span<const Touch> touches) {
  device.require_usable();
  if (observer() != nullptr) require_unfollowed(touches);
  for (const Touch& touch : touches) {
    if (touch.writes) before_write(**touch.allocation);
  }
  return device;
}

/// Those of the peers' streams that `stream` does not keep order with by itself.
Peer::Streams streams_beside(StreamState& stream, std::span<const Touch> touches) {
  DeviceState& device = stream.device;
  Peer::Streams others;
  if (device.backend->runs_on_host) return others;
  if (captured_handle(stream)) {
    throw ValueError(
        "work other than a launch is added to a stream while a graph is captured from it.",
        "do that outside the capture, or record it with Graph::record and launch that "
        "graph within.");
  }
  if (!has_peers(touches)) return others;
  const Peer::Streams streams = peer_streams(device, touches);
  for (void* const theirs : streams.all()) {
    if (theirs != stream.queue->native_handle() &&
        (theirs != nullptr || &stream != &device.default_stream()))
      others.add(theirs);
  }
  if (capturing_stream(device, others)) {
    throw ValueError("an array is used, outside a launch, while its library captures a graph.",
                     "do that outside the capture, or record it with Graph::record and launch that "
                     "graph within.");
  }
  return others;
}

}  // namespace

Birth Birth::now() { return thread_birth; }

void require_written(const Allocation& allocation) {
  if (!allocation.awaits_graph.load(std::memory_order_relaxed)) return;
  throw ValueError("an array is read that a graph computes, but the graph has not run yet.",
                   "launch the graph first, or record it again if its recording failed.");
}

void throw_if_on_host_arrays(std::span<const Touch> touches) {
  if (std::ranges::any_of(
          touches, [](const Touch& touch) -> bool { return (*touch.allocation)->is_shared; }))
    throw_thread_fault();
}

Submission::Submission(DeviceState& device, std::span<const Touch> touches)
    : Submission(ThreadChoice::route(ready_for(device, touches)), touches) {}

Submission::Submission(ThreadChoice::Route route, std::span<const Touch> touches)
    : stream(route.stream),
      touches_(touches),
      others_(streams_beside(stream, touches)),
      lock_(stream.device.mutex) {
  for (const Touch& touch : touches) {
    if (touch.reads) require_written(**touch.allocation);
  }
  ++stream.submitted;
  for (void* const theirs : others_.all())
    stream.queue->wait(*stream.device.backend->wrap_queue(theirs)->signal(false));
  for (const Touch& touch : touches) {
    Allocation& allocation = **touch.allocation;
    if (touch.writes && route.ordered) {
      while (const int downloads = allocation.downloads) allocation.downloads.wait(downloads);
    }
    stream.touch(*allocation.block, touch.writes, route.ordered || allocation.is_always_ordered);
  }
}

bool Submission::finish(FaultTracker::Slot slot) {
  for (const Touch& source : touches_) {
    Allocation& allocation = **source.allocation;
    if (source.writes) allocation.awaits_graph.store(false, std::memory_order_relaxed);
    if (!source.reads || allocation.claims.empty()) continue;
    for (const Touch& result : touches_) {
      if (result.writes) inherit_claims((*result.allocation)->claims, allocation.claims);
    }
  }
  note_work_on(stream);
  const bool has_faulted = stream.device.faults.note(stream, touches_, slot);
  for (void* const theirs : others_.all())
    stream.device.backend->wrap_queue(theirs)->wait(*stream.queue->signal(false));
  return has_faulted;
}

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
    : outer_(std::exchange(thread_recording, recording)), outer_birth_(thread_birth) {
  thread_birth = {recording != nullptr ? recording->number : thread_birth.graph,
                  recording != nullptr};
}

RecordingScope::~RecordingScope() {
  thread_recording = outer_;
  thread_birth = outer_birth_;
}

}  // namespace lanewise::detail
