// Recorded work, replayed natively where the backend can, and step by step elsewhere.
#pragma once

#include <functional>

#include "runtime/submit.hpp"

namespace lanewise::detail {

class GraphState {
 public:
  GraphState(DeviceState& device, const std::function<void()>& work);
  ~GraphState();
  GraphState(const GraphState&) = delete;
  GraphState& operator=(const GraphState&) = delete;

  void launch();

 private:
  void run_steps(Queue& queue) const;

  Recording recording_;
  std::vector<Touch> touches_;
  std::unique_ptr<Capture> capture_;
};

}  // namespace lanewise::detail
