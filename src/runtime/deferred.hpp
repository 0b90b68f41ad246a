// Work that has been asked for and not yet queued, which must behave as if it had been.
#pragma once

#include <atomic>
#include <memory>
#include <vector>

namespace lanewise::detail {

class Allocation;
class DeviceState;

/// Used under the device's `deferred_mutex`.
class Deferred {
 public:
  explicit Deferred(DeviceState& owner) : device(owner) {}
  virtual ~Deferred() = default;
  Deferred(const Deferred&) = delete;
  Deferred& operator=(const Deferred&) = delete;

  virtual bool is_pending() const = 0;
  /// Whether other pending work uses its result, and may absorb it.
  virtual bool is_consumed() const = 0;
  /// Whether it was asked for while a graph was being recorded.
  virtual bool is_recorded() const = 0;
  /// Queues it, unless it is queued already.
  virtual void start() = 0;

  DeviceState& device;
};

/// The deferred work that reads something. Used under the device's `deferred_mutex`.
class PendingReaders {
 public:
  void add(std::weak_ptr<Deferred> reader);
  /// Removes them all, and returns those that are still pending.
  std::vector<std::weak_ptr<Deferred>> take();
  /// Queues them all. Until that is done, `is_empty` stays false.
  void start_all();
  bool any_pending() const;
  /// Needs no lock.
  bool is_empty() const { return empty_.load(std::memory_order_acquire); }

 private:
  std::vector<std::weak_ptr<Deferred>> readers_;
  std::atomic<bool> empty_ = true;
};

/// Queues the work that reads an allocation, because a write to it follows.
void settle_readers(Allocation& allocation);

/// Notes new deferred work of this thread.
void note_deferred(const std::shared_ptr<Deferred>& work);

/// Queues this thread's deferred work on a device that no other deferred work consumes; or, at the
/// end of a recording, all that belongs to the graph.
void start_deferred(DeviceState& device, bool ends_recording = false);

}  // namespace lanewise::detail
