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
  void require_older_arrays_kept() const;
  void submit();

  std::shared_ptr<Recording> recording_;  // Another library's graph may share it.
  std::unique_ptr<Capture> capture_;
};

}  // namespace lanewise::detail
