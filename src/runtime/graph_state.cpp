#include "runtime/graph_state.hpp"

#include <algorithm>

#include "core/report.hpp"

namespace lanewise::detail {
namespace {

void refuse_nesting(const DeviceState& device) {
  if (active_recording(device) == nullptr) return;
  throw ValueError("a graph is recorded or launched while another is being recorded.",
                   "call the function that the inner graph would record instead.");
}

}  // namespace

GraphState::GraphState(DeviceState& device, const std::function<void()>& work)
    : recording_(std::make_shared<Recording>(device)) {
  device.require_usable();
  refuse_nesting(device);
  {
    const RecordingScope scope(recording_.get());
    try {
      work();
    } catch (...) {
      queue_results(device);  // Its results are those of a graph that never runs.
      throw;
    }
    queue_results(device);
  }
  recording_->seal();
  require_older_arrays_kept();

  // Capturing only now keeps compilation and allocation out of the driver's capture.
  if (recording_->steps.empty()) return;
  const std::unique_ptr<Queue> queue = device.create_queue();
  capture_ = device.pool.with_room([&] {
    const std::lock_guard lock(device.mutex);
    return queue->capture([&] { recording_->run_steps(*queue); });
  });
}

GraphState::~GraphState() {
  if (!recording_->device.is_out_of_reach()) return;
  [[maybe_unused]] const Capture* const left_alone = capture_.release();
}

void GraphState::require_older_arrays_kept() const {
  for (const Recording::Held& held : recording_->held) {
    if (!held.reads || held.allocation->birth.graph == recording_->number) continue;
    before_write(*held.allocation);  // They hold it too.
    if (held.allocation.use_count() > 1) continue;
    throw ValueError(
        "a graph reads an older array that loses its last handle in the recording, as in "
        "x = x + 1. Every launch would start from that array again.",
        "update it in place, as in x += 1. If it is only an input, keep a handle to it.");
  }
}

void GraphState::launch() {
  DeviceState& device = recording_->device;
  refuse_nesting(device);
  throw_arrived_fault(device);
  const std::span<const Touch> touches = recording_->touches;
  if (!has_peers(touches)) return submit();
  if (const std::optional<void*> stream = capturing_stream(device, peer_streams(device, touches)))
    return join_capture(*stream, recording_);
  note_writes(touches);
  launch_among_peers(device, touches, [&] { submit(); });
}

void GraphState::submit() {
  bool has_faulted = false;
  {
    Submission submission(recording_->device, recording_->touches);
    const auto replay = [&](Queue& queue) {
      capture_ != nullptr ? queue.replay(*capture_) : recording_->run_steps(queue);
    };
    has_faulted =
        submission.run("graph", "graph", replay, recording_->device.faults.use(*recording_));
  }
  if (has_faulted) throw_if_on_host_arrays(recording_->touches);
}

}  // namespace lanewise::detail
