// Recorded work, replayed natively where the backend can, and step by step elsewhere.
#pragma once

#include <functional>

#include "runtime/work/submit.hpp"

namespace lanewise::detail {

/// What `work` asks of a device, sealed. Inside another recording, as for the body of a loop, it
/// comes after all that was asked before, and starts with that recording's fault queue.
std::shared_ptr<Recording> record_work(DeviceState& device, const std::function<void()>& work);

class GraphState {
 public:
  GraphState(DeviceState& device, const std::function<void()>& work);
  explicit GraphState(std::shared_ptr<Recording> recording);
  ~GraphState();
  GraphState(const GraphState&) = delete;
  GraphState& operator=(const GraphState&) = delete;

  void launch();

 private:
  void submit();

  std::shared_ptr<Recording> recording_;  // Another library's graph may share it.
  bool needs_host_;                       // For the test of a loop.
  std::unique_ptr<Capture> capture_;
};

}  // namespace lanewise::detail
