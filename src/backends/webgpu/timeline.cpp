#include "backends/webgpu/timeline.hpp"

#include <chrono>
#include <thread>
#include <utility>

#include "core/host_threads.hpp"

namespace lanewise::detail::webgpu {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int operations_per_batch = 128;
constexpr std::uint64_t lanes_per_batch = 1 << 22;
constexpr std::size_t max_running = 8;  // Which also bounds the staging memory.
// With room for the extra word of an unaligned chunk.
constexpr std::uint64_t staging_bytes = Timeline::chunk_bytes + 256;
constexpr std::uint64_t uniform_ring_bytes = 256 << 10;
constexpr std::uint32_t query_count = 256;

/// wgpu-native's own wait would block every other thread's submit, so waiting is polling. It spins
/// at first, and then sleeps for a small part of the time that has passed.
void pause_since(Clock::time_point start) {
  const auto waited = Clock::now() - start;
  if (waited < std::chrono::milliseconds(2)) return std::this_thread::yield();
  std::this_thread::sleep_for(
      std::min<Clock::duration>(waited / 128, std::chrono::milliseconds(1)));
}

}  // namespace

Timeline::Batch& Timeline::open() {
  if (open_ == nullptr) {
    gpu_.require_alive();
    Owned<WGPUCommandEncoder> created(api().DeviceCreateCommandEncoder(gpu_.device, nullptr));
    check("start recording");
    encoder_ = std::move(created);
    open_ = std::make_unique<Batch>();
  }
  return *open_;
}

WGPUCommandEncoder Timeline::encoder() {
  open();
  if (pass_ != nullptr) api().ComputePassEncoderEnd(pass_.get());
  pass_.reset();
  ++passes_;
  require_accepted();
  return encoder_.get();
}

WGPUComputePassEncoder Timeline::pass() {
  open();
  if (pass_ == nullptr) pass_.reset(api().CommandEncoderBeginComputePass(encoder_.get(), nullptr));
  require_accepted();
  return pass_.get();
}

void Timeline::require_accepted() {
  if (const std::string error = take_error(); !error.empty())
    gpu_.mark_lost("a command failed: " + error);
  gpu_.require_alive();
}

void Timeline::account(std::uint64_t lanes) {
  require_accepted();
  if (open_ == nullptr) return;
  open_->lanes += lanes;
  if (++open_->operations >= operations_per_batch || open_->lanes >= lanes_per_batch) submit();
}

Spot Timeline::reserve(Staging Batch::* side, std::uint64_t bytes) {
  if ((open().*side).used + bytes > staging_bytes) submit();
  Staging& staging = open().*side;
  if (staging.buffer == nullptr) {
    const bool up = side == &Batch::up;
    std::vector<Owned<WGPUBuffer>>& idle = up ? idle_up_ : idle_down_;
    if (idle.empty()) {
      idle.push_back(gpu_.create_buffer(staging_bytes,
                                        up ? WGPUBufferUsage_MapWrite | WGPUBufferUsage_CopySrc
                                           : WGPUBufferUsage_MapRead | WGPUBufferUsage_CopyDst));
    }
    staging.buffer = std::move(idle.back());
    idle.pop_back();
    if (up) {
      gpu_.call_or_lose([&] {
        mapped_up_ = static_cast<std::byte*>(
            api().BufferGetMappedRange(staging.buffer.get(), 0, staging_bytes));
      });
    }
  }
  const Spot spot{staging.buffer.get(), staging.used};
  staging.used += round_up(bytes, 16);
  return spot;
}

Spot Timeline::stage(const void* source, std::uint64_t bytes) {
  const Spot spot = reserve(&Batch::up, bytes);
  copy_bytes(mapped_up_ + spot.offset, source, bytes);
  return spot;
}

Spot Timeline::stage_uniform(const std::vector<std::uint32_t>& words) {
  if (uniforms_ == nullptr) {
    uniforms_ =
        gpu_.create_buffer(uniform_ring_bytes, WGPUBufferUsage_Uniform | WGPUBufferUsage_CopyDst);
  }
  if (4 * uniform_words_.size() + uniform_bytes > uniform_ring_bytes) submit();
  const Spot spot{uniforms_.get(), 4 * uniform_words_.size()};
  uniform_words_.insert(uniform_words_.end(), words.begin(), words.end());
  uniform_words_.resize(round_up(uniform_words_.size(), 64));
  return spot;
}

void Timeline::read_back(void* target, Spot source, std::uint64_t bytes) {
  const std::uint64_t skip = source.offset % 4;
  const std::uint64_t span = round_up(skip + bytes, 4);
  const Spot spot = reserve(&Batch::down, span);
  api().CommandEncoderCopyBufferToBuffer(encoder(), source.buffer, source.offset - skip,
                                         spot.buffer, spot.offset, span);
  require_accepted();
  open_->readbacks.push_back({target, spot.offset + skip, bytes});
}

void Timeline::stamp(const std::shared_ptr<std::uint64_t>& ticks) {
  if (!gpu_.adapter.timestamps) {
    submit();
    drain_to(0);
    *ticks = std::chrono::nanoseconds(Clock::now().time_since_epoch()).count();
    return;
  }
  if (queries_ == nullptr) {
    resolved_ = gpu_.create_buffer(256, WGPUBufferUsage_QueryResolve | WGPUBufferUsage_CopySrc);
    const WGPUQuerySetDescriptor descriptor{nullptr, {}, WGPUQueryType_Timestamp, query_count};
    Owned<WGPUQuerySet> created(api().DeviceCreateQuerySet(gpu_.device, &descriptor));
    check("make its timers");
    queries_ = std::move(created);
  }
  const std::uint32_t query = next_query_++ % query_count;
  const WGPUPassTimestampWrites writes{nullptr, queries_.get(), WGPU_QUERY_SET_INDEX_UNDEFINED,
                                       query};
  const WGPUComputePassDescriptor descriptor{nullptr, {}, &writes};
  pass_.reset(api().CommandEncoderBeginComputePass(encoder(), &descriptor));
  api().CommandEncoderResolveQuerySet(encoder(), queries_.get(), query, 1, resolved_.get(), 0);
  require_accepted();
  read_back(ticks.get(), {resolved_.get(), 0}, sizeof(std::uint64_t));
  open_->stamps.push_back(ticks);
}

double Timeline::seconds_per_tick() const {
  return 1e-9 * (gpu_.adapter.timestamps ? api().QueueGetTimestampPeriod(gpu_.queue) : 1.0);
}

void Timeline::submit() {
  if (open_ == nullptr) return;
  const Owned<WGPUCommandBuffer> commands(api().CommandEncoderFinish(encoder(), nullptr));
  encoder_.reset();
  const std::vector<std::uint32_t> words = std::exchange(uniform_words_, {});
  Batch& batch = *running_.emplace_back(std::move(open_));
  ++submitted_;
  // This write runs just before the batch, and after the one that last used the buffer.
  if (!words.empty())
    api().QueueWriteBuffer(gpu_.queue, uniforms_.get(), 0, words.data(), 4 * words.size());
  if (batch.up.buffer != nullptr) api().BufferUnmap(batch.up.buffer.get());
  require_accepted();  // wgpu-native aborts if it is given commands that failed.
  WGPUCommandBuffer handle = commands.get();
  gpu_.call_or_lose([&] { api().QueueSubmit(gpu_.queue, 1, &handle); });
  require_accepted();
  await_callbacks(batch);
  require_accepted();
  drain_to(max_running);
}

void Timeline::await_callbacks(Batch& batch) {
  const auto mapped = [](WGPUMapAsyncStatus status, WGPUStringView, void* waiting, void*) {
    static_cast<Batch*>(waiting)->failed |= status != WGPUMapAsyncStatus_Success;
    --static_cast<Batch*>(waiting)->awaited;
  };
  const auto map = [&](const Staging& staging, WGPUMapMode mode, std::size_t bytes) {
    if (staging.buffer == nullptr) return;
    ++batch.awaited;
    api().BufferMapAsync(staging.buffer.get(), mode, 0, bytes,
                         {nullptr, WGPUCallbackMode_AllowProcessEvents, mapped, &batch, nullptr});
  };
  map(batch.up, WGPUMapMode_Write, staging_bytes);
  map(batch.down, WGPUMapMode_Read, batch.down.used);
  const auto finished = [](WGPUQueueWorkDoneStatus, WGPUStringView, void* waiting, void*) {
    --static_cast<Batch*>(waiting)->awaited;
  };
  ++batch.awaited;
  api().QueueOnSubmittedWorkDone(
      gpu_.queue, {nullptr, WGPUCallbackMode_AllowProcessEvents, finished, &batch, nullptr});
}

void Timeline::poll() {
  gpu_.require_alive();
  if (!running_.empty() && running_.front()->awaited != 0)
    gpu_.call_or_lose([&] { api().DevicePoll(gpu_.device, 0, nullptr); });
  while (!running_.empty() && running_.front()->awaited == 0) {
    if (running_.front()->failed) gpu_.mark_lost("its memory could not be mapped.");
    gpu_.require_alive();
    retire(*running_.front());
    running_.pop_front();
  }
}

void Timeline::retire(Batch& batch) {
  if (batch.up.buffer != nullptr) idle_up_.push_back(std::move(batch.up.buffer));
  if (batch.down.buffer == nullptr) return;
  WGPUBuffer buffer = batch.down.buffer.get();
  const std::byte* bytes = nullptr;
  gpu_.call_or_lose([&] {
    bytes =
        static_cast<const std::byte*>(api().BufferGetConstMappedRange(buffer, 0, batch.down.used));
  });
  for (const Readback& readback : batch.readbacks)
    copy_bytes(readback.target, bytes + readback.offset, readback.bytes);
  api().BufferUnmap(buffer);
  require_accepted();
  idle_down_.push_back(std::move(batch.down.buffer));
}

void Timeline::drain_to(std::size_t batches) {
  for (const auto start = Clock::now();; pause_since(start)) {
    if (running_.size() > batches || (!running_.empty() && running_.front()->awaited == 0)) poll();
    if (running_.size() <= batches) return;
  }
}

bool Timeline::is_done(Serial serial) {
  gpu_.require_alive();
  if (serial > submitted_) submit();
  if (serial > submitted_ - running_.size()) poll();
  return serial <= submitted_ - running_.size();
}

void Timeline::wait(Serial serial, std::unique_lock<std::mutex>& lock) {
  for (const auto start = Clock::now(); !is_done(serial);) {
    lock.unlock();
    pause_since(start);
    lock.lock();
  }
}

}  // namespace lanewise::detail::webgpu
