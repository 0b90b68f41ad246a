// The memory behind arrays, and all that the runtime notes about it.
#pragma once

#include <atomic>
#include <memory>

#include "lanewise/runtime/array_ref.hpp"
#include "runtime/memory/memory_pool.hpp"
#include "runtime/streams/faults.hpp"

namespace lanewise::detail {

class Peer;
/// What the `Observer` knows about the contents of some memory. Ending one takes no lock.
struct Mark;

/// The graph whose recording an allocation was made in.
struct Birth {
  /// That of the allocations that this thread makes.
  static Birth& now();

  std::uint64_t graph = 0;  // Its number, or 0.
  bool is_result = false;   // False if that recording was paused.
};

/// Owns a block, and returns it to the pool at once: its next owner waits for unfinished work.
class Allocation {
 public:
  /// The block is from the device's pool, or has a lender.
  Allocation(DeviceState& owner, MemoryPool& pool, std::unique_ptr<Block> its_block,
             std::uint64_t size)
      : device(owner),
        block(std::move(its_block)),
        bytes(size),
        is_shared(block->lender != nullptr),
        pool_(pool) {}
  ~Allocation() { pool_.release(std::move(block)); }
  Allocation(const Allocation&) = delete;
  Allocation& operator=(const Allocation&) = delete;

  DeviceState& device;
  std::unique_ptr<Block> block;
  const std::uint64_t bytes;  // As asked for. The block may have more.
  /// Guarded by the lock of the device's `Backlog`.
  std::shared_ptr<const Mark> mark;
  /// How many reads of it the device's `Backlog` has put off, and where that keeps them.
  std::atomic<int> later_reads = 0;
  void* backlog_entry = nullptr;
  /// Another library can reach it: it may change unseen, and other allocations may overlap it.
  std::atomic<bool> is_shared = false;
  /// Downloads run without the device's lock, so a write waits for these to end.
  std::atomic<int> downloads = 0;
  /// The libraries that it is shared with, if their streams are known. It outlives the allocation.
  std::atomic<Peer*> peer = nullptr;
  Claims claims;  // Guarded by the device's lock.
  Birth birth = Birth::now();
  /// Only a graph that has not been launched yet writes it.
  std::atomic<bool> awaits_graph = false;
  /// Even unordered work keeps order on it: it stands for memory that the user cannot order.
  bool is_always_ordered = false;
  /// If set, this holds a permutation in int32, which sorted the rows of that one when it was
  /// written. That may be gone, so it is only compared.
  std::atomic<const Allocation*> sorts = nullptr;

 private:
  MemoryPool& pool_;
};

/// An allocation that a piece of work uses.
struct Touch {
  const std::shared_ptr<Allocation>* allocation;
  bool writes;
  bool reads = !writes;
};

/// Where the element whose indices are all zero is.
inline Place origin_of(const ArrayRef& array) {
  return {array.allocation->block->memory.get(),
          static_cast<std::size_t>(array.layout.offset) * array.element->size};
}

bool share_bytes(const ArrayRef& a, const ArrayRef& b);

}  // namespace lanewise::detail
