#include "runtime/graph_state.hpp"

#include <algorithm>

#include "core/report.hpp"
#include "runtime/mailbox.hpp"

namespace lanewise::detail {
namespace {

void refuse_nesting(const DeviceState& device) {
  if (active_recording(device) == nullptr) return;
  throw ValueError("a graph is recorded or launched while another is being recorded.",
                   "call the function that the inner graph would record instead.");
}

}  // namespace

GraphState::GraphState(DeviceState& device, const std::function<void()>& work)
    : recording_{device} {
  device.require_usable();
  refuse_nesting(device);
  {
    const RecordingScope scope(&recording_);
    work();
    start_deferred(device, true);
  }

  // One entry for each allocation; a write sorts first, and so is the one kept.
  auto& allocations = recording_.allocations;
  std::sort(allocations.begin(), allocations.end(), std::greater());
  allocations.erase(std::unique(allocations.begin(), allocations.end(),
                                [](const auto& a, const auto& b) { return a.first == b.first; }),
                    allocations.end());
  for (const auto& [allocation, writes] : allocations) touches_.push_back({&allocation, writes});

  // Capturing only now keeps compilation and allocation out of the driver's capture.
  if (recording_.steps.empty()) return;
  const std::unique_ptr<Queue> queue = device.create_queue();
  capture_ = device.pool.with_room([&] {
    const std::lock_guard lock(device.mutex);
    return queue->capture([&] { run_steps(*queue); });
  });
}

GraphState::~GraphState() {
  if (!recording_.device.is_out_of_reach()) return;
  [[maybe_unused]] const Capture* const left_alone = capture_.release();
}

void GraphState::run_steps(Queue& queue) const {
  for (const auto& step : recording_.steps) step(queue);
}

void GraphState::launch() {
  refuse_nesting(recording_.device);
  Submission submission(recording_.device, touches_);
  if (recording_.mailbox != nullptr)
    submission.stream.watch(recording_.mailbox, submission.stream.submitted);
  submission.run("graph", "graph", [&](Queue& queue) {
    capture_ != nullptr ? queue.replay(*capture_) : run_steps(queue);
  });
}

}  // namespace lanewise::detail
