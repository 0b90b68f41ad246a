// A stream: the order of its work, its waits for other streams, and the host's waits for it.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "runtime/backend.hpp"
#include "runtime/memory_pool.hpp"

namespace lanewise::detail {

/// Positions count pieces of work from 1. The device's lock guards everything here.
struct StreamState {
  StreamState(DeviceState& owner, std::size_t its_slot) : device(owner), slot(its_slot) {}

  /// Orders the work at position `submitted` after what other streams did to `block`.
  void touch(Block& block, bool writes, bool ordered);

  DeviceState& device;
  const std::size_t slot;
  std::shared_ptr<Queue> queue;  // Null in a free slot.
  std::uint64_t submitted = 0;
  std::uint64_t completed = 0;         // As far as the host has seen.
  std::vector<std::uint64_t> awaited;  // For each slot, how far this stream has waited for it.
};

// These take the device's lock themselves.

/// Throws if this thread is recording a graph on the device, or is in a forked child.
void require_may_wait(DeviceState& device);
/// Waits for a stream's work so far, and returns the position reached.
std::uint64_t finish(StreamState& stream);
/// After the host has seen a stream reach `position`: prints what kernels have printed, and posts
/// the faults that have arrived.
void collect(StreamState& stream, std::uint64_t position);
/// Both, for a wait that the user asked for and may interrupt.
void finish_and_collect(StreamState& stream);
/// Waits until no work uses a block. If `report`, it then collects from the streams that did.
void wait_until_idle(DeviceState& device, Block& block, bool report = false);

/// Before a user's launch: throws a fault of this thread's that has arrived.
void throw_arrived_fault(DeviceState& device);
/// After a wait for an array: throws its fault, or else this thread's.
void throw_read_fault(Allocation& array);

}  // namespace lanewise::detail
