// What a thread has chosen: its default device, its stream on each device, and whether its work
// must be reproducible.
#pragma once

#include <atomic>
#include <memory>

#include "runtime/device/device_state.hpp"

namespace lanewise::detail {

enum class Reproducible : bool { no, yes };

/// A choice that holds on the thread that makes it, while it lives.
class LANEWISE_EXPORT ThreadChoice {
 public:
  explicit ThreadChoice(DeviceState& default_device);
  ThreadChoice(std::shared_ptr<StreamState> stream, bool ordered);
  explicit ThreadChoice(Reproducible reproducible);
  ~ThreadChoice();
  ThreadChoice(const ThreadChoice&) = delete;
  ThreadChoice& operator=(const ThreadChoice&) = delete;

  /// The handle behind a `Scope`. The choice ends with it, on whichever thread that is.
  static std::shared_ptr<void> lasting(std::shared_ptr<ThreadChoice> choice);

  struct Route {
    StreamState& stream;
    bool ordered;
  };
  /// Where this thread's work on a device goes.
  static Route route(DeviceState& device);
  /// A reference that keeps that stream alive; empty for the default stream, which always is.
  static std::shared_ptr<StreamState> hold_stream(DeviceState& device);
  /// This thread's default device, or null if it has not chosen one.
  static DeviceState* default_device();
  static bool is_reproducible();

 private:
  struct Held;
  static const ThreadChoice* find_stream(const DeviceState& device);
  void unlink();

  DeviceState* device_ = nullptr;  // Null if it is a choice of `reproducible_`.
  Reproducible reproducible_ = Reproducible::no;
  std::shared_ptr<StreamState> stream_;
  bool ordered_ = true;
  ThreadChoice* outer_;
  std::atomic<bool> ended_ = false;
};

/// Whether this thread's work there must round as it would on other devices. One with loose floats
/// cannot, and only has to repeat itself.
bool needs_same_bits(const DeviceState& device);

}  // namespace lanewise::detail
