// Loops that a device repeats by itself, inside a graph.
#pragma once

#include <functional>

#include "runtime/driver/backend.hpp"

namespace lanewise::detail {

/// A loop goes on while a byte of its flag is not zero, and none of its graph's work has faulted.
struct LoopTest {
  Place flag;
  int flag_bytes = 0;
  Place fault_claim;  // A word that a fault sets. Without memory if nothing can fault.
};

/// A second base of the backends whose graphs may hold loops.
class LoopCapture {
 public:
  /// Whether this driver can. The first call may compile, so it comes before any capture.
  virtual bool prepare_loops() = 0;
  /// Adds a loop to the capture on `queue`. `body` adds one turn's work to the queue that it gets.
  virtual void capture_loop(Queue& queue, const LoopTest& test,
                            const std::function<void(Queue&)>& body) = 0;

 protected:
  ~LoopCapture() = default;
};

}  // namespace lanewise::detail
