// Shares numbered pieces of work between the calling thread and some workers.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <thread>
#include <vector>

namespace lanewise::detail::cpu {

/// Each thread starts on its own run of pieces, the same at every call, so that its cache stays
/// useful; then it helps with the others. Workers start when first needed, and sleep when idle.
class ThreadPool {
 public:
  /// It must not throw. `thread` is below `threads()`, and is 0 for the caller.
  using Work = std::function<void(std::int64_t piece, int thread)>;

  explicit ThreadPool(int threads) : runs_(threads) {}
  ~ThreadPool();
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;

  int threads() const { return static_cast<int>(runs_.size()); }

  /// Does the pieces from `begin` up to `end`. Calls must not overlap.
  void run(std::int64_t begin, std::int64_t end, const Work& work);

 private:
  struct alignas(128) Run {
    std::atomic<std::int64_t> next = 0;
    std::int64_t end = 0;
  };

  void start_workers();
  void serve(int thread, std::uint32_t seen);
  void take_pieces(int thread);

  std::vector<Run> runs_;
  std::vector<std::thread> workers_;
  const Work* work_ = nullptr;
  std::atomic<bool> stopping_ = false;
  /// Counts up when a job opens and when it closes, so that it is odd while workers may join.
  alignas(128) std::atomic<std::uint32_t> job_ = 0;
  alignas(128) std::atomic<std::uint32_t> helpers_ = 0;  // The workers that have joined.
};

}  // namespace lanewise::detail::cpu
