// The state that a WebGPU device's memory, code and queues share.
#pragma once

#include "backends/webgpu/transfers.hpp"
#include "runtime/driver/backend.hpp"

namespace lanewise::detail::webgpu {

struct Context {
  explicit Context(Adapter adapter) : gpu(std::move(adapter)) {}

  Gpu gpu;
  Timeline timeline{gpu};
  Pipelines pipelines{gpu, timeline};
  Transfers transfers{gpu, timeline, pipelines};
  std::map<Sampler, Owned<WGPUSampler>> samplers;
};

struct DeviceMemory : Memory {
  DeviceMemory(Context& owner, Owned<WGPUBuffer> handle, std::size_t size)
      : context(owner), buffer(std::move(handle)) {
    bytes = size;
  }
  ~DeviceMemory() override {
    const std::lock_guard lock(context.timeline.mutex);
    context.pipelines.forget(buffer.get());
  }

  Context& context;
  Owned<WGPUBuffer> buffer;
};

inline Spot spot_of(Place place) {
  return {static_cast<DeviceMemory*>(place.memory)->buffer.get(), place.offset};
}

}  // namespace lanewise::detail::webgpu
