#include "runtime/work/submit.hpp"

#include <algorithm>
#include <utility>

#include "core/report.hpp"
#include "runtime/device/adopted_queue.hpp"

namespace lanewise::detail {
namespace {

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

}  // namespace lanewise::detail
