// A stream: the order of its work, its waits for other streams, and the host's waits for it.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "runtime/backend.hpp"
#include "runtime/memory_pool.hpp"

namespace lanewise::detail {

class Mailbox;

/// A mailbox that work between two positions of a stream may write to, or depends on.
struct Watch {
  std::shared_ptr<Mailbox> mailbox;
  std::uint64_t first, last;
};

/// Positions count pieces of work from 1. The device's lock guards everything here.
struct StreamState {
  StreamState(DeviceState& owner, std::size_t its_slot) : device(owner), slot(its_slot) {}

  /// Orders the work at position `submitted` after what other streams did to `block`.
  void touch(Block& block, bool writes, bool ordered);
  /// Takes over what `other` has to report, because this stream's results now depend on it.
  void inherit_watches(const StreamState& other);
  void watch(const std::shared_ptr<Mailbox>& box, std::uint64_t position);

  DeviceState& device;
  const std::size_t slot;
  std::shared_ptr<Queue> queue;  // Null in a free slot.
  std::uint64_t submitted = 0;
  std::uint64_t completed = 0;         // As far as the host has seen.
  std::vector<std::uint64_t> awaited;  // For each slot, how far this stream has waited for it.
  std::shared_ptr<Mailbox> mailbox;
  std::vector<Watch> watches;
};

// These take the device's lock themselves.

/// Throws if this thread is recording a graph on the device, or is in a forked child.
void require_may_wait(DeviceState& device);
/// Waits for a stream's work so far, and returns the position reached.
std::uint64_t finish(StreamState& stream);
/// After the host has seen a stream reach `position`: prints what its kernels printed, and throws
/// their first fault.
void collect(StreamState& stream, std::uint64_t position);
/// Both, for a wait that the user asked for and may interrupt.
void finish_and_collect(StreamState& stream);
/// Waits until no work uses a block. If `report`, it then collects from the streams that did.
void wait_until_idle(DeviceState& device, Block& block, bool report = false);

}  // namespace lanewise::detail
