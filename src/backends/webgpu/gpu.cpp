#include "backends/webgpu/gpu.hpp"

#include <cstdlib>

#include "backends/webgpu/survival.hpp"
#include "core/host_memory.hpp"
#include "core/report.hpp"
#include "core/system.hpp"

namespace lanewise::detail::webgpu {
namespace {

constexpr const char* driver_failed = "its driver failed, or ended a kernel that ran too long.";

}  // namespace

Gpu::Gpu(Adapter found) : adapter(std::move(found)) {
  WGPUDeviceDescriptor descriptor{};
  descriptor.requiredFeatureCount = adapter.requested.size();
  descriptor.requiredFeatures = adapter.requested.data();
  descriptor.requiredLimits = &adapter.limits;
  descriptor.uncapturedErrorCallbackInfo = error_handler();
  descriptor.deviceLostCallbackInfo.mode = WGPUCallbackMode_AllowSpontaneous;
  descriptor.deviceLostCallbackInfo.userdata1 = this;
  descriptor.deviceLostCallbackInfo.callback = [](const WGPUDevice*, WGPUDeviceLostReason,
                                                  WGPUStringView, void* gpu, void*) {
    static_cast<Gpu*>(gpu)->mark_lost(driver_failed);
  };

  // wgpu-native answers before the request returns.
  std::string failure;
  const auto answer = [](WGPURequestDeviceStatus, WGPUDevice opened, WGPUStringView message,
                         void* result, void* text) {
    *static_cast<WGPUDevice*>(result) = opened;
    *static_cast<std::string*>(text) = text_of(message);
  };
  api().AdapterRequestDevice(
      adapter.handle, &descriptor,
      {nullptr, WGPUCallbackMode_AllowSpontaneous, answer, &device, &failure});
  if (device == nullptr) {
    throw DeviceError(fmt::format("{} ({}) could not be opened: {}", adapter.info.name,
                                  adapter.info.description, failure),
                      "update its driver, or choose another device.");
  }
  queue = api().DeviceGetQueue(device);
  // NVIDIA's exit handler, which runs after this one, unloads code that its threads still use.
  std::atexit(os::keep_libraries_loaded);
}

Owned<WGPUBuffer> Gpu::try_create_buffer(std::uint64_t bytes, WGPUBufferUsage usage) const {
  require_alive();
  if (adapter.features.emulated && !host_has_room(bytes)) return nullptr;
  WGPUBufferDescriptor descriptor{};
  descriptor.usage = usage;
  descriptor.size = bytes;
  descriptor.mappedAtCreation = (usage & WGPUBufferUsage_MapWrite) != 0 ? 1 : 0;
  Owned<WGPUBuffer> buffer(api().DeviceCreateBuffer(device, &descriptor));
  if (!take_error().empty()) buffer.reset();
  require_alive();
  return buffer;
}

Owned<WGPUBuffer> Gpu::create_buffer(std::uint64_t bytes, WGPUBufferUsage usage) const {
  if (Owned<WGPUBuffer> buffer = try_create_buffer(bytes, usage)) return buffer;
  throw OutOfMemory(fmt::format("{} has no room for a working buffer of {}.", adapter.info.name,
                                describe_bytes(bytes)),
                    "release some buffers first.");
}

void Gpu::mark_lost(const std::string& reason) {
  std::call_once(loses_, [&] { reason_ = reason; });
  lost_ = true;
}

void Gpu::call_or_lose(const std::function<void()>& call) {
  require_alive();
  if (!survives(call)) mark_lost(driver_failed);
  require_alive();
}

void Gpu::require_alive() const {
  if (!lost_) return;
  throw DeviceError(
      fmt::format("{} ({}) is lost: {}", adapter.info.name, adapter.info.description, reason_),
      "split long kernels into several launches, and start the program again.");
}

}  // namespace lanewise::detail::webgpu
