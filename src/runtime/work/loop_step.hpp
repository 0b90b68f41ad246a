// The step of a graph that repeats other steps.
#pragma once

#include "runtime/driver/loop_capture.hpp"
#include "runtime/work/submit.hpp"

namespace lanewise::detail {

/// Null if the host must test the device's loops.
LoopCapture* loop_capture_of(DeviceState& device);

class LoopStep {
 public:
  /// Takes the steps out of `body`. The graph that gets this step must hold their memory.
  LoopStep(const ArrayRef& flag, Recording& body);

  void operator()(Queue& queue) const;

  /// Whether a graph has a loop that the host tests, so that no driver can capture it.
  static bool needs_host(const Recording& graph);

 private:
  bool goes_on(Queue& queue) const;

  LoopCapture* capture_;
  LoopTest test_;
  std::shared_ptr<FaultQueue> fault_queue_;
  std::vector<std::function<void(Queue&)>> steps_;
};

}  // namespace lanewise::detail
