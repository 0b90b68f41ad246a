// Moves ordinary host memory through pinned memory, which alone the GPU copies at full speed.
#pragma once

#include <deque>
#include <functional>
#include <mutex>

#include "backends/cuda/resources.hpp"

namespace lanewise::detail::cuda {

/// For large copies, shared by a device's streams. One thread cannot fill the bus, so several
/// each copy their own chunks while the GPU moves the others.
class StagingRing {
 public:
  explicit StagingRing(const Context& context) : context_(context) {}

  void upload(Handle stream, Address target, const std::byte* source, std::size_t bytes);
  void download(Handle stream, std::byte* target, Address source, std::size_t bytes);

 private:
  /// One chunk's part of a copy.
  struct Piece {
    std::size_t start, bytes;
    Place chunk;
    GpuEvent& moved;
  };
  /// Calls `work(first, step, count)` on each thread, which takes every `step`th piece.
  void share(Handle stream, std::size_t bytes,
             const std::function<void(std::size_t, std::size_t, std::size_t)>& work);
  Piece piece(std::size_t number, std::size_t total_bytes);

  const Context& context_;
  std::mutex mutex_;
  std::unique_ptr<Memory> memory_;
  std::deque<GpuEvent> events_;
  std::size_t first_chunk_ = 0;
};

/// For one stream's small uploads, which take turns in two halves and rarely wait.
class SmallUploads {
 public:
  static constexpr std::size_t most_bytes = 64 << 10;

  explicit SmallUploads(const Context& context);
  void upload(Handle stream, Address target, const std::byte* source, std::size_t bytes);

 private:
  const Context& context_;
  std::unique_ptr<Memory> memory_;
  GpuEvent drained_[2];
  std::size_t half_ = 0;
  std::size_t used_ = 0;
};

}  // namespace lanewise::detail::cuda
