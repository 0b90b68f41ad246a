// How a higher layer follows values while derivatives are being taken.
#pragma once

#include <atomic>
#include <memory>
#include <span>

#include "runtime/memory/allocation.hpp"

namespace lanewise::detail {

class KernelState;

/// It is asked to do each thing that moves values, and does it unobserved.
class Observer {
 public:
  Observer() = default;
  virtual ~Observer() = default;
  Observer(const Observer&) = delete;
  Observer& operator=(const Observer&) = delete;

  /// Whether the contents carry a derivative.
  virtual bool follows(const Allocation& allocation) = 0;
  virtual void launch(const std::shared_ptr<KernelState>& kernel, const LaunchCounts& counts,
                      std::span<const Argument> arguments) = 0;
  /// Both are contiguous, with one size and type.
  virtual void copy(const ArrayRef& target, const ArrayRef& source) = 0;

  /// Set while any thread takes a derivative.
  static std::atomic<Observer*> present;
};

/// While it lives, this thread has no observer.
class LANEWISE_EXPORT Unobserved {
 public:
  Unobserved() { ++depth_; }
  ~Unobserved() { --depth_; }
  Unobserved(const Unobserved&) = delete;
  Unobserved& operator=(const Unobserved&) = delete;

  static bool is_in_force() { return depth_ != 0; }

 private:
  static thread_local constinit int depth_;
};

inline Observer* observer() {
  Observer* const present = Observer::present.load(std::memory_order_acquire);
  return present != nullptr && !Unobserved::is_in_force() ? present : nullptr;
}

/// These throw `NotDifferentiable` if a derivative would be lost: on the way to the host or another
/// library, or in work that the observer was not asked to do.
void require_exportable(const Allocation& allocation);
void require_unfollowed(std::span<const Touch> touches);

}  // namespace lanewise::detail
