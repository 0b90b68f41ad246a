// An opened device: its backend, streams, memory and code.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <mutex>

#include "runtime/backend.hpp"
#include "runtime/code_cache.hpp"
#include "runtime/fault_tracker.hpp"
#include "runtime/loans.hpp"
#include "runtime/memory_pool.hpp"
#include "runtime/profile.hpp"
#include "runtime/stream_state.hpp"

namespace lanewise::detail {

/// It is never destroyed, so that handles can be, in any order and at exit too.
class DeviceState {
 public:
  static DeviceState& open(const Candidate& candidate);

  bool is_forked() const;
  /// Whether handles must leave the driver alone as they end: it belongs to a parent process, or
  /// has run its own exit handlers.
  bool is_out_of_reach() const { return is_forked() || has_exited_; }
  /// Throws in a forked child.
  void require_usable() const;

  StreamState& default_stream() { return *default_stream_; }
  std::unique_ptr<Queue> create_queue() {
    return pool.with_room([&] { return backend->create_queue(); });
  }
  /// A stream on this queue. Dropping the last reference waits for its work.
  std::shared_ptr<StreamState> add_stream(std::unique_ptr<Queue> queue);

  /// Waits for every stream, prints what kernels printed, and throws a fault of this thread's.
  void synchronize();

  const DeviceInfo info;
  const std::unique_ptr<Backend> backend;
  MemoryPool pool;
  Loans loans;
  CodeCache code;
  DeviceProfile profile;
  FaultTracker faults{*this};

  std::atomic<Backlog*> backlog = nullptr;

  /// Guards the streams, the uses of blocks, the faults and the profile, and is held while work is
  /// added.
  std::mutex mutex;
  /// Slots are reused and never removed, because blocks point to them.
  std::deque<StreamState> streams;
  /// Those of other libraries that launches have run on, by the driver's handle.
  std::map<void*, std::shared_ptr<StreamState>> guests;

 private:
  explicit DeviceState(const Candidate& candidate);
  void finish_streams();
  void retire(StreamState& stream) noexcept;
  void free_slot(StreamState& stream);
  void finish_at_exit() noexcept;

  int generation_;
  std::atomic<bool> has_exited_ = false;
  StreamState* default_stream_;
};

}  // namespace lanewise::detail
