// Finds out which launches have faulted, and which arrays that has spoiled.
//
// A fault arrives long after its launch, when later work may have read the results. So from a
// launch that can fault until it is known not to have, all work is noted with the arrays that it
// touches. On a fault, those notes are replayed. Without one, they are only dropped.
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <vector>

#include "runtime/memory/allocation.hpp"
#include "runtime/reports/fault_queue.hpp"
#include "runtime/reports/print_log.hpp"
#include "runtime/streams/faults.hpp"

namespace lanewise::detail {

/// What the tracker needs of a graph's work.
struct RecordedWork {
  std::vector<Touch> touches;  // One for each allocation.
  std::shared_ptr<FaultQueue> fault_queue;
};

/// One for each device. Every call is made under the device's lock, unless it says otherwise.
class FaultTracker {
 public:
  explicit FaultTracker(DeviceCore& device) : device_(device) {}

  /// Where a piece of work reports its fault.
  struct Slot {
    FaultQueue* fault_queue = nullptr;  // Null if it cannot have one.
    int number = 0;
  };
  /// For a launch, which `note` must follow.
  Slot take_slot();
  /// For a graph that has a fault queue of its own.
  Slot use(const RecordedWork& graph);
  /// Called after each piece of work has been queued. Returns whether it is known to have faulted.
  bool note(StreamState& stream, std::span<const Touch> touches, Slot slot);

  /// The fault queue for the launches in a graph that another library is capturing.
  std::shared_ptr<FaultQueue> fault_queue_for_capture(std::uint64_t capture, void* stream);
  /// Work has joined that graph, which may run at any time, and keeps it alive.
  void note_captured(std::uint64_t capture, void* stream, std::shared_ptr<const RecordedWork> work);
  /// One piece of work from each of those graphs.
  std::vector<std::shared_ptr<const RecordedWork>> sample_captures() const;
  /// The work of those graphs that have ended.
  std::vector<std::shared_ptr<const RecordedWork>> take_ended_captures();

  /// Whether a fault may be on its way. It needs no lock.
  bool is_open() const { return is_open_.load(std::memory_order_relaxed); }
  /// Posts the faults that the host can see without waiting.
  void poll();
  /// After a wait: posts all the faults that have arrived, and prints.
  void collect();

  Place print_log() { return prints_.place(device_, queue()); }

 private:
  struct Use {
    std::weak_ptr<Allocation> allocation;
    const Allocation* identity;  // The weak reference keeps any other from its address.
    bool reads, writes;
  };
  struct Step {
    std::size_t uses;  // How many.
    Slot slot;
    std::shared_ptr<Inbox> launcher;
  };
  struct Reach {
    StreamState* stream;
    std::uint64_t position;  // Of its last work that can fault.
    std::unique_ptr<Fence> fence;
  };
  /// A run of work, which is dropped as a whole.
  struct Batch {
    std::shared_ptr<FaultQueue> fault_queue;
    int slots_used = 0;
    std::vector<std::shared_ptr<FaultQueue>> others;  // Those of graphs.
    std::vector<Step> steps;
    std::vector<Use> uses;
    std::vector<Reach> reaches;
  };
  struct Captured {
    std::weak_ptr<void> lifetime;
    std::shared_ptr<FaultQueue> fault_queue;
    std::shared_ptr<Inbox> launcher;
    std::vector<std::shared_ptr<const RecordedWork>> work;
    std::vector<std::shared_ptr<FaultQueue>> fault_queues;  // Of all its work.
  };
  using Records = std::map<FaultQueue*, std::vector<std::uint32_t>>;

  Queue& queue();
  int slots_in_batch() const;
  Batch& batch_with_room();
  static bool may_hold_faults(const Batch& batch);
  static bool has_ended(const Batch& batch);
  void drop_oldest();
  void drop_or_drain();
  /// Waits for all the open work that can fault, and posts its faults.
  void drain();
  void replay(Records& records);
  void collect_captured(Captured& capture);
  Captured& captured(std::uint64_t capture, void* stream);

  DeviceCore& device_;
  std::unique_ptr<Queue> queue_;  // Its own, so that it waits for no other work.
  std::vector<Batch> batches_;    // The open ones come first, the oldest at the front.
  std::size_t open_ = 0;
  std::map<std::uint64_t, Captured> captures_;
  PrintLog prints_;
  std::atomic<bool> is_open_ = false;
};

}  // namespace lanewise::detail
