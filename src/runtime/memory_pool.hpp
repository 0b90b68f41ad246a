// Keeps freed allocations for reuse, because drivers allocate slowly and wait when they free, and
// new pages of the host take longer to fault in than to compute on.
//
// The host's memory is the rest of the program's too. So beyond a small allowance, a device that
// runs on the host keeps a block only if its size has been asked for again, as a loop does, and
// only until it has been idle for a few seconds.
#pragma once

#include <atomic>
#include <limits>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <vector>

#include "core/host_memory.hpp"
#include "lanewise/core/error.hpp"
#include "lanewise/runtime/array_ref.hpp"
#include "lanewise/runtime/memory_stats.hpp"
#include "runtime/backend.hpp"
#include "runtime/backlog.hpp"
#include "runtime/faults.hpp"
#include "runtime/observer.hpp"

namespace lanewise::detail {

class Peer;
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

/// The graph whose recording an allocation was made in.
struct Birth {
  static Birth now();

  std::uint64_t graph = 0;  // Its number, or 0.
  bool is_result = false;   // False if that recording was paused.
};

/// Owns a block, and returns it to the pool at once: its next owner waits for unfinished work.
class Allocation {
 public:
  /// Throws `OutOfMemory`.
  Allocation(DeviceState& owner, std::uint64_t size, MemoryKind kind);
  /// Of a block with a lender.
  Allocation(DeviceState& owner, std::unique_ptr<Block> borrowed);
  ~Allocation();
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
};

/// An allocation that a piece of work uses.
struct Touch {
  const std::shared_ptr<Allocation>* allocation;
  bool writes;
  bool reads = !writes;
};

/// A new contiguous array, not cleared.
ArrayRef allocate_array(DeviceState& device, const ElementType& element, const Shape& shape,
                        MemoryKind kind = MemoryKind::device);

/// Where the element whose indices are all zero is.
inline Place origin_of(const ArrayRef& array) {
  return {array.allocation->block->memory.get(),
          static_cast<std::size_t>(array.layout.offset) * array.element->size};
}

bool share_bytes(const ArrayRef& a, const ArrayRef& b);

class MemoryPool {
 public:
  explicit MemoryPool(DeviceState& device) : device_(device) {}
  /// Call it once, when the device is sure to last.
  void give_way_on_host();

  std::unique_ptr<Block> acquire(std::uint64_t bytes, MemoryKind kind);
  /// Never calls a driver, so it is safe in any destructor.
  void release(std::unique_ptr<Block> block);
  /// Frees every cached block, and returns whether there was one. Not under the device's lock.
  bool free_cached();
  MemoryStats stats();

  /// Calls `work`, and once more after `free_cached` if the driver had no memory for it: streams,
  /// code and launches all need some.
  template <class Work>
  decltype(auto) with_room(const Work& work) {
    return reporting_host_shortage([&]() -> decltype(auto) {
      try {
        return work();
      } catch (const OutOfMemory&) {
        if (!free_cached()) throw;
      }
      return work();
    });
  }

 private:
  struct Shelf {
    std::map<std::size_t, std::vector<std::unique_ptr<Block>>> free;
    std::uint64_t in_use = 0, peak = 0, cached = 0;
    std::set<std::size_t> given_back;  // The sizes of blocks that were not kept.
  };
  Shelf& shelf(MemoryKind kind) { return shelves_[static_cast<int>(kind)]; }
  /// Frees cached blocks of a kind, largest first, until at most `keep` bytes are left.
  bool trim(MemoryKind kind, std::uint64_t keep);
  std::unique_ptr<Block> take_cached(std::size_t bytes, MemoryKind kind);
  std::unique_ptr<Block> allocate(std::size_t bytes, MemoryKind kind);
  /// Makes room for a block that is not cached, and returns whether one of its size has been.
  bool prepare_for_new(std::size_t bytes, MemoryKind kind);
  /// Has a thread call `sweep` now and then, while that returns true. It needs the lock.
  void start_sweeping();
  /// Frees idle blocks that pass the allowance, and returns whether some others still pass it.
  bool sweep();

  DeviceState& device_;
  std::mutex mutex_;
  Shelf shelves_[2];
  std::uint64_t allowance_ = std::numeric_limits<std::uint64_t>::max();  // For each shelf.
  std::uint64_t sweeps_ = 0;
  bool is_sweeping_ = false;
};

}  // namespace lanewise::detail
