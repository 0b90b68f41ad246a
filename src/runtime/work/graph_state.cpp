#include "runtime/work/graph_state.hpp"

#include <algorithm>
#include <utility>

#include "core/report.hpp"
#include "runtime/device/adopted_queue.hpp"
#include "runtime/device/backlog.hpp"
#include "runtime/work/among_peers.hpp"
#include "runtime/work/loop_step.hpp"
#include "runtime/work/waits.hpp"

namespace lanewise::detail {
namespace {

/// This thread's recordings in progress, from the innermost outwards.
struct Nesting {
  explicit Nesting(const Recording& its_recording)
      : recording(its_recording), outer(std::exchange(innermost, this)) {}
  ~Nesting() { innermost = outer; }
  Nesting(const Nesting&) = delete;
  Nesting& operator=(const Nesting&) = delete;

  static inline thread_local const Nesting* innermost = nullptr;
  const Recording& recording;
  const Nesting* outer;
};

DeviceState& refuse_nesting(DeviceState& device) {
  if (active_recording(device) == nullptr) return device;
  throw ValueError("a graph is recorded or launched while another is being recorded.",
                   "call the function that the inner graph would record instead.");
}

void require_older_arrays_kept(const Recording& recording) {
  for (const Recording::Held& held : recording.held) {
    if (!held.reads || held.allocation->birth.graph == recording.number) continue;
    before_write(*held.allocation);  // They hold it too.
    long holders = 1;
    for (const Nesting* each = Nesting::innermost; each != nullptr; each = each->outer)
      holders +=
          std::ranges::count(each->recording.held, held.allocation, &Recording::Held::allocation);
    if (held.allocation.use_count() > holders) continue;
    throw ValueError(
        "a graph reads an older array that loses its last handle in the recording, as in "
        "x = x + 1. Every launch would start from that array again.",
        "update it in place, as in x += 1. If it is only an input, keep a handle to it.");
  }
}

}  // namespace

std::shared_ptr<Recording> record_work(DeviceState& device, const std::function<void()>& work) {
  device.require_usable();
  auto recording = std::make_shared<Recording>(device);
  recording->is_reproducible = ThreadChoice::is_reproducible();
  if (const Recording* const outer = active_recording(device)) {
    queue_results(device);
    recording->fault_queue = outer->fault_queue;
  }
  {
    const Nesting nesting(*recording);
    const RecordingScope scope(recording.get());
    try {
      work();
    } catch (...) {
      queue_results(device);  // Its results are those of a graph that never runs.
      throw;
    }
    queue_results(device);
  }
  recording->seal();
  require_older_arrays_kept(*recording);
  return recording;
}

GraphState::GraphState(DeviceState& device, const std::function<void()>& work)
    : GraphState(record_work(refuse_nesting(device), work)) {}

// Capturing only now keeps compilation and allocation out of the driver's capture.
GraphState::GraphState(std::shared_ptr<Recording> recording)
    : recording_(std::move(recording)), needs_host_(LoopStep::needs_host(*recording_)) {
  if (recording_->steps.empty() || needs_host_) return;
  DeviceState& device = recording_->device;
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

void GraphState::launch() {
  DeviceState& device = recording_->device;
  refuse_nesting(device);
  if (!recording_->is_reproducible && ThreadChoice::is_reproducible()) {
    throw Unsupported("a graph is launched in a reproducible scope, but was recorded outside one.",
                      "record it inside the scope, or launch it outside.");
  }
  throw_arrived_fault(device);
  const std::span<const Touch> touches = recording_->touches;
  if (!has_peers(touches) && !captured_handle(device)) return submit();
  if (const std::optional<void*> stream = capturing_stream(device, peer_streams(device, touches))) {
    if (!needs_host_) return join_capture(*stream, recording_);
    throw Unsupported(
        fmt::format(
            "a repeat_while on {} needs the host, so it cannot join another library's graph.",
            device.info.name),
        "launch it outside that library's capture.");
  }
  note_writes(touches);
  if (needs_host_) return submit();  // The flag cannot be read on another library's stream.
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
