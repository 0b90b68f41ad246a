// Memory that another library has lent, which goes back once the work that uses it has ended.
#pragma once

#include <atomic>
#include <deque>
#include <mutex>

#include "runtime/streams/device_core.hpp"

namespace lanewise::detail {

class BorrowedMemory {
 public:
  explicit BorrowedMemory(DeviceCore& device) : device_(device) {}

  /// Takes a block that no array refers to any more. It neither waits nor calls the driver.
  void end(std::unique_ptr<Block> block);
  /// Gives back what is idle. It waits only if too much is held, and is called without any lock.
  void give_back();

 private:
  struct Batch {
    std::vector<std::unique_ptr<Block>> blocks;
    std::vector<std::unique_ptr<Fence>> fences = {};
    std::uint64_t bytes = 0;
  };

  void seal_ended();
  std::unique_ptr<Batch> take_oldest_if_due();

  DeviceCore& device_;
  std::atomic<bool> holds_any_ = false;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Block>> ended_;
  std::deque<std::unique_ptr<Batch>> batches_;
  std::uint64_t batched_bytes_ = 0;
};

}  // namespace lanewise::detail
