#include "backends/webgpu/queue.hpp"

#include <cstring>

#include "backends/host/host_queue.hpp"
#include "backends/webgpu/kernel_code.hpp"
#include "backends/webgpu/shader_code.hpp"
#include "backends/webgpu/textures.hpp"
#include "lanewise/core/error.hpp"

namespace lanewise::detail::webgpu {
namespace {

using Lock = std::unique_lock<std::mutex>;

struct PinnedMemory : HostMemory {
  using HostMemory::HostMemory;
  Serial filled_by = 0;  // The last batch that copies into it.
};

bool is_pinned(Place place) { return place.memory->host != nullptr; }

struct TimelineFence : Fence {
  explicit TimelineFence(Timeline& owner) : timeline(owner) {}

  bool done() override {
    const Lock lock(timeline.mutex);
    return timeline.is_done(serial);
  }
  void wait() override {
    Lock lock(timeline.mutex);
    timeline.wait(serial, lock);
  }
  double seconds_since(Fence& earlier) override {
    const auto elapsed =
        static_cast<std::int64_t>(*ticks - *static_cast<TimelineFence&>(earlier).ticks);
    return static_cast<double>(elapsed) * timeline.seconds_per_tick();
  }

  Timeline& timeline;
  Serial serial = 0;
  std::shared_ptr<std::uint64_t> ticks;
};

class TimelineQueue : public Queue {
 public:
  explicit TimelineQueue(Context& context)
      : timeline_(context.timeline), transfers_(context.transfers) {}

  void launch(Code& code, const Dispatch& dispatch) override {
    const Lock lock(timeline_.mutex);
    static_cast<KernelCode&>(code).launch(dispatch);
  }

  void launch_foreign(Code& code, const ForeignDispatch& dispatch) override {
    const Lock lock(timeline_.mutex);
    static_cast<ShaderCode&>(code).launch(dispatch);
  }

  void copy_texels(DeviceTexture& texture, Place rows, bool into_texture) override {
    const Lock lock(timeline_.mutex);
    static_cast<GpuTexture&>(texture).copy(spot_of(rows), into_texture);
  }

  void zero(Place target, std::size_t bytes) override {
    Lock lock(timeline_.mutex);
    if (!is_pinned(target)) return transfers_.zero(spot_of(target), bytes);
    std::memset(settle(target, lock), 0, bytes);
  }

  void copy(Place target, Place source, std::size_t bytes) override {
    Lock lock(timeline_.mutex);
    if (is_pinned(source)) return write(target, settle(source, lock), bytes, lock);
    if (!is_pinned(target)) return transfers_.copy(spot_of(target), spot_of(source), bytes);
    start_download(target.memory->host + target.offset, source, bytes, lock);
    static_cast<PinnedMemory*>(target.memory)->filled_by = timeline_.latest();
  }

  void upload(Place target, const void* source, std::size_t bytes) override {
    Lock lock(timeline_.mutex);
    write(target, source, bytes, lock);
  }

  void download(void* target, Place source, std::size_t bytes) override {
    Lock lock(timeline_.mutex);
    if (!is_pinned(source)) start_download(target, source, bytes, lock);
    timeline_.wait(timeline_.latest(), lock);
    if (is_pinned(source)) std::memcpy(target, settle(source, lock), bytes);
  }

  std::unique_ptr<Fence> signal(bool timed) override {
    auto fence = std::make_unique<TimelineFence>(timeline_);
    const Lock lock(timeline_.mutex);
    if (timed) {
      fence->ticks = std::make_shared<std::uint64_t>();
      timeline_.stamp(fence->ticks);
    }
    fence->serial = timeline_.latest();
    return fence;
  }

  void wait(Fence& /*fence*/) override {}

  void finish() override {
    Lock lock(timeline_.mutex);
    timeline_.wait(timeline_.latest(), lock);
  }

 private:
  void start_download(void* target, Place source, std::size_t bytes, Lock& lock) {
    try {
      transfers_.download(target, spot_of(source), bytes);
    } catch (const Error&) {
      timeline_.wait(timeline_.latest(), lock);  // Earlier chunks are still on their way.
      throw;
    }
  }

  /// The address of pinned memory, once the copies into it have arrived.
  std::byte* settle(Place place, Lock& lock) {
    timeline_.wait(static_cast<PinnedMemory*>(place.memory)->filled_by, lock);
    return place.memory->host + place.offset;
  }

  void write(Place target, const void* source, std::size_t bytes, Lock& lock) {
    if (!is_pinned(target)) return transfers_.upload(spot_of(target), source, bytes);
    std::memcpy(settle(target, lock), source, bytes);
  }

  Timeline& timeline_;
  Transfers& transfers_;
};

}  // namespace

std::unique_ptr<Queue> create_queue(Context& context) {
  return std::make_unique<TimelineQueue>(context);
}

std::unique_ptr<Memory> allocate_pinned(std::size_t bytes) {
  auto memory = std::make_unique<PinnedMemory>(bytes);
  if (memory->host == nullptr) return nullptr;
  return memory;
}

}  // namespace lanewise::detail::webgpu
