// An opened adapter, and its buffers.
#pragma once

#include <atomic>
#include <functional>
#include <mutex>

#include "backends/webgpu/adapter.hpp"

namespace lanewise::detail::webgpu {

/// A position in a buffer.
struct Spot {
  WGPUBuffer buffer = nullptr;
  std::uint64_t offset = 0;

  Spot operator+(std::uint64_t bytes) const { return {buffer, offset + bytes}; }
  auto operator<=>(const Spot& other) const = default;
};

/// What shaders and copies can do with ordinary memory.
inline constexpr WGPUBufferUsage general_usage = WGPUBufferUsage_Storage | WGPUBufferUsage_Uniform |
                                                 WGPUBufferUsage_Indirect |
                                                 WGPUBufferUsage_CopySrc | WGPUBufferUsage_CopyDst;

/// It lives until the process ends, so its handles are never released.
class Gpu {
 public:
  /// Opens it with its real limits rather than WebGPU's small defaults.
  explicit Gpu(Adapter found);

  /// Returns null if it does not fit. A buffer with `MapWrite` starts mapped.
  Owned<WGPUBuffer> try_create_buffer(std::uint64_t bytes, WGPUBufferUsage usage) const;
  /// Throws `OutOfMemory` instead.
  Owned<WGPUBuffer> create_buffer(std::uint64_t bytes, WGPUBufferUsage usage) const;

  /// Throws `DeviceError` if the driver has given the device up.
  void require_alive() const;
  /// For a failure that took accepted work with it, so that no later result could be trusted.
  void mark_lost(const std::string& reason);
  /// Makes one of the calls that abort if they fail, and throws instead. See survival.hpp.
  void call_or_lose(const std::function<void()>& call);

  const Adapter adapter;
  WGPUDevice device = nullptr;
  WGPUQueue queue = nullptr;

 private:
  std::once_flag loses_;
  std::string reason_;
  std::atomic<bool> lost_ = false;
};

constexpr std::uint64_t round_up(std::uint64_t bytes, std::uint64_t unit) {
  return (bytes + unit - 1) / unit * unit;
}

}  // namespace lanewise::detail::webgpu
