// A stream: the order of its work, and its waits for what other streams do to the same memory.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "runtime/driver/backend.hpp"

namespace lanewise::detail {

class DeviceState;
struct StreamState;

/// The latest work of one stream on a block, as positions in that stream; 0 for none.
struct Use {
  StreamState* stream;
  std::uint64_t read = 0;
  std::uint64_t write = 0;
  std::uint64_t inherited = 0;  // By an earlier owner: even unordered work waits for it.
};

/// Memory with its history, which stays with it from owner to owner.
struct Block {
  std::unique_ptr<Memory> memory;
  MemoryKind kind;
  std::size_t bytes;
  std::vector<Use> uses = {};  // Guarded by the device's lock.
  /// Set for borrowed memory, which it keeps alive. One that owns nothing is a loan for one launch.
  std::shared_ptr<void> lender = {};
  bool is_reused = false;  // Whether its size was asked for after one such block had been freed.
  std::uint64_t freed_at = 0;  // By the pool's count of sweeps.
};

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

}  // namespace lanewise::detail
