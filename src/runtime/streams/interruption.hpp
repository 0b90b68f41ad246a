// Lets a language's runtime, such as Python's, break into the host's waits and long calls.
#pragma once

#include "runtime/streams/device_core.hpp"

namespace lanewise::detail {

/// While it lives, this thread's long waits call `check` now and then, without any lock. An
/// exception from it ends the wait, and leaves the work running.
class LANEWISE_EXPORT InterruptionScope {
 public:
  using Check = void (*)();

  explicit InterruptionScope(Check check);
  ~InterruptionScope();
  InterruptionScope(const InterruptionScope&) = delete;
  InterruptionScope& operator=(const InterruptionScope&) = delete;

 private:
  Check outer_;
};

/// These go before a driver's wait, which nothing can interrupt, and leave it nothing to wait for.
/// Outside such a scope they do nothing.
void wait_interruptibly(Fence& fence);
void wait_interruptibly(DeviceCore& device, StreamState& stream);

/// For a point where a long call could stop and leave all data whole. Once a tenth of a second has
/// passed since the scope's first such point, or the last check, it checks, and so may throw.
void check_interruption();

}  // namespace lanewise::detail
