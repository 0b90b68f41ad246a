// The one ordered stream of commands that a WebGPU device has.
//
// Commands are gathered into batches, because a submit costs several times what a dispatch does.
// Bytes pass to and from the host through staging buffers that are kept, because making and
// mapping one for each transfer takes milliseconds on a discrete GPU.
#pragma once

#include <deque>
#include <mutex>
#include <vector>

#include "backends/webgpu/gpu.hpp"

namespace lanewise::detail::webgpu {

/// The number of a batch. They start at 1.
using Serial = std::uint64_t;

/// Every call needs `mutex`, which also guards the rest of the backend's changing state.
class Timeline {
 public:
  /// The most that one call of `stage` or `read_back` moves.
  static constexpr std::uint64_t chunk_bytes = 4 << 20;
  /// The size of a binding made by `stage_uniform`.
  static constexpr std::uint64_t uniform_bytes = 16 << 10;

  explicit Timeline(Gpu& gpu) : gpu_(gpu) {}

  /// Where to record a copy, and where to record a dispatch.
  WGPUCommandEncoder encoder();
  WGPUComputePassEncoder pass();
  /// It grows whenever a pass ends.
  std::uint64_t passes() const { return passes_; }
  /// Follows a command. One that fails spoils its batch, whose other work was accepted already, so
  /// the device is lost.
  void require_accepted();
  /// Ends an operation, and submits the batch if it now holds enough work to be worth it.
  void account(std::uint64_t lanes);

  /// Puts host bytes where the next command can copy them from.
  Spot stage(const void* source, std::uint64_t bytes);
  /// Puts a block of words where the next dispatch can bind it as a uniform.
  Spot stage_uniform(const std::vector<std::uint32_t>& words);
  /// Copies bytes of any alignment to the host. They are there once the batch is done.
  void read_back(void* target, Spot source, std::uint64_t bytes);
  /// Sets `ticks` to the time after the work so far, once the batch is done.
  void stamp(const std::shared_ptr<std::uint64_t>& ticks);
  double seconds_per_tick() const;

  /// The batch that holds the latest command.
  Serial latest() const { return open_ != nullptr ? submitted_ + 1 : submitted_; }
  /// These two submit the batch if it is still open. `wait` gives up the lock while it waits.
  bool is_done(Serial serial);
  void wait(Serial serial, std::unique_lock<std::mutex>& lock);

  std::mutex mutex;

 private:
  struct Staging {
    Owned<WGPUBuffer> buffer;
    std::uint64_t used = 0;
  };
  struct Readback {
    void* target;
    std::uint64_t offset, bytes;
  };
  struct Batch {
    Staging up, down;
    std::vector<Readback> readbacks;
    std::vector<std::shared_ptr<std::uint64_t>> stamps;
    int operations = 0;
    std::uint64_t lanes = 0;
    int awaited = 0;  // Callbacks that have yet to come.
    bool failed = false;
  };

  Batch& open();
  Spot reserve(Staging Batch::* side, std::uint64_t bytes);
  void submit();
  void await_callbacks(Batch& batch);
  void poll();
  void retire(Batch& batch);
  void drain_to(std::size_t batches);

  Gpu& gpu_;
  std::unique_ptr<Batch> open_;
  Owned<WGPUCommandEncoder> encoder_;
  Owned<WGPUComputePassEncoder> pass_;
  std::deque<std::unique_ptr<Batch>> running_;
  Serial submitted_ = 0;
  std::uint64_t passes_ = 0;
  std::vector<Owned<WGPUBuffer>> idle_up_, idle_down_;
  std::byte* mapped_up_ = nullptr;
  Owned<WGPUBuffer> uniforms_;
  std::vector<std::uint32_t> uniform_words_;
  Owned<WGPUQuerySet> queries_;
  Owned<WGPUBuffer> resolved_;
  std::uint32_t next_query_ = 0;
};

}  // namespace lanewise::detail::webgpu
