// Keeps freed allocations for reuse, because drivers allocate slowly and wait when they free, and
// new pages of the host take longer to fault in than to compute on.
//
// The host's memory is the rest of the program's too. So beyond a small allowance, a device that
// runs on the host keeps a block only if its size has been asked for again, as a loop does, and
// only until it has been idle for a few seconds.
#pragma once

#include <limits>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <vector>

#include "core/host_memory.hpp"
#include "lanewise/core/error.hpp"
#include "lanewise/runtime/memory_stats.hpp"
#include "runtime/memory/borrowed_memory.hpp"

namespace lanewise::detail {

class MemoryPool {
 public:
  explicit MemoryPool(DeviceCore& device) : borrowed(device), device_(device) {}
  /// Call it once, when the device is sure to last.
  void give_way_on_host();

  /// Throws `OutOfMemory`.
  std::unique_ptr<Block> acquire(std::uint64_t bytes, MemoryKind kind);
  /// It takes borrowed blocks too. It never calls a driver, so it is safe in any destructor.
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

  BorrowedMemory borrowed;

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

  DeviceCore& device_;
  std::mutex mutex_;
  Shelf shelves_[2];
  std::uint64_t allowance_ = std::numeric_limits<std::uint64_t>::max();  // For each shelf.
  std::uint64_t sweeps_ = 0;
  bool is_sweeping_ = false;
};

}  // namespace lanewise::detail
