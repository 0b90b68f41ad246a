#include "runtime/work/loop_step.hpp"

#include <algorithm>
#include <array>

namespace lanewise::detail {

LoopCapture* loop_capture_of(DeviceState& device) {
  auto* const capture = dynamic_cast<LoopCapture*>(device.backend.get());
  return capture != nullptr && capture->prepare_loops() ? capture : nullptr;
}

LoopStep::LoopStep(const ArrayRef& flag, Recording& body)
    : capture_(loop_capture_of(body.device)),
      test_{origin_of(flag), flag.element->size, {}},
      fault_queue_(body.fault_queue),
      steps_(std::move(body.steps)) {
  if (fault_queue_ == nullptr) return;
  // The test is bound as any kernel is, but it reports nothing, and so needs no names.
  std::array<Binding, ir::hidden_count> hidden;
  const std::lock_guard lock(body.device.mutex);
  fault_queue_->bind(hidden, nullptr, false);
  test_.fault_claim = hidden[static_cast<int>(ir::Hidden::fault_claim)].place;
}

void LoopStep::operator()(Queue& queue) const {
  const auto turn = [&](Queue& its_queue) {
    for (const auto& step : steps_) step(its_queue);
  };
  if (capture_ != nullptr) return capture_->capture_loop(queue, test_, turn);
  while (goes_on(queue)) turn(queue);
}

bool LoopStep::needs_host(const Recording& graph) {
  return std::ranges::any_of(graph.steps, [](const std::function<void(Queue&)>& step) {
    const auto* const loop = step.target<LoopStep>();
    return loop != nullptr && loop->capture_ == nullptr;
  });
}

bool LoopStep::goes_on(Queue& queue) const {
  std::uint64_t flag = 0;
  queue.download(&flag, test_.flag, test_.flag_bytes);
  return flag != 0 && (fault_queue_ == nullptr || fault_queue_->read(queue, 1).empty());
}

}  // namespace lanewise::detail
