// What all the parts of an opened device share: its backend, its streams and its lock.
#pragma once

#include <atomic>
#include <deque>
#include <mutex>

#include "runtime/streams/stream_state.hpp"

namespace lanewise::detail {

/// The base of `DeviceState`.
class DeviceCore {
 public:
  bool is_forked() const;
  /// Whether handles must leave the driver alone as they end: it belongs to a parent process, or
  /// has run its own exit handlers.
  bool is_out_of_reach() const { return is_forked() || has_exited_; }
  /// Throws in a forked child.
  void require_usable() const;

  const DeviceInfo info;
  const std::unique_ptr<Backend> backend;

  /// Guards the streams, the uses of blocks, the faults and the profile, and is held while work is
  /// added.
  std::mutex mutex;
  /// Slots are reused and never removed, because blocks point to them.
  std::deque<StreamState> streams;

 protected:
  explicit DeviceCore(const Candidate& candidate);

  std::atomic<bool> has_exited_ = false;

 private:
  int generation_;
};

// These take the device's lock themselves.

/// Waits for a stream's work so far, and returns the position reached.
std::uint64_t finish(DeviceCore& device, StreamState& stream);
/// Waits until no work uses a block. `reached` hears how far each stream that used it has come.
void wait_until_idle(DeviceCore& device, Block& block,
                     void (*reached)(StreamState&, std::uint64_t) = nullptr);

}  // namespace lanewise::detail
