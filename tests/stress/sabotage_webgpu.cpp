#include "stress/sabotage.hpp"

#ifdef LANEWISE_HAS_WEBGPU
#include "backends/webgpu/api.hpp"
#include "backends/webgpu/webgpu.hpp"
#include "runtime/device/device_state.hpp"

namespace lanewise::tests {
namespace {

using namespace detail::webgpu;

WGPUDeviceLostCallbackInfo on_lost;  // Of the newest device.

/// Reports the failure as wgpu-native would.
bool strikes(const std::string& function) {
  const std::optional<Failure> failure = Sabotage::get().strikes(function);
  if (!failure) return false;
  if (failure == Failure::device_lost) {
    on_lost.callback(nullptr, WGPUDeviceLostReason_Unknown, {}, on_lost.userdata1, nullptr);
  } else {
    error_handler().callback(nullptr, WGPUErrorType_Internal, view_of("sabotage"), {}, {});
  }
  return true;
}

// A function that fails still gives a handle. A command that fails is left out.
#define LANEWISE_MAKES(function, kind)                         \
  intercept(api().function, [](auto real, auto... arguments) { \
    Sabotage::get().count_handle(#kind, 1);                    \
    strikes(#function);                                        \
    return real(arguments...);                                 \
  })
#define LANEWISE_CREATES(kind) LANEWISE_MAKES(DeviceCreate##kind, kind)
#define LANEWISE_COMMANDS(function)                            \
  intercept(api().function, [](auto real, auto... arguments) { \
    if (!strikes(#function)) real(arguments...);               \
  })
#define LANEWISE_RELEASES(kind)                               \
  intercept(api().kind##Release, [](auto real, auto handle) { \
    Sabotage::get().count_handle(#kind, -1);                  \
    real(handle);                                             \
  });

void fail_creations() {
  LANEWISE_CREATES(BindGroup);
  LANEWISE_CREATES(BindGroupLayout);
  LANEWISE_CREATES(Buffer);
  LANEWISE_CREATES(CommandEncoder);
  LANEWISE_CREATES(ComputePipeline);
  LANEWISE_CREATES(PipelineLayout);
  LANEWISE_CREATES(QuerySet);
  LANEWISE_CREATES(Sampler);
  LANEWISE_CREATES(ShaderModule);
  LANEWISE_MAKES(DeviceCreateShaderModuleTrusted, ShaderModule);
  LANEWISE_CREATES(Texture);
  LANEWISE_MAKES(TextureCreateView, TextureView);
  LANEWISE_MAKES(CommandEncoderBeginComputePass, ComputePassEncoder);
  LANEWISE_MAKES(CommandEncoderFinish, CommandBuffer);
  LANEWISE_WGPU_OBJECTS(LANEWISE_RELEASES)
}

void fail_commands() {
  LANEWISE_COMMANDS(BufferUnmap);
  LANEWISE_COMMANDS(CommandEncoderClearBuffer);
  LANEWISE_COMMANDS(CommandEncoderCopyBufferToBuffer);
  LANEWISE_COMMANDS(CommandEncoderResolveQuerySet);
  LANEWISE_COMMANDS(ComputePassEncoderDispatchWorkgroups);
  LANEWISE_COMMANDS(ComputePassEncoderEnd);
  LANEWISE_COMMANDS(ComputePassEncoderSetBindGroup);
  LANEWISE_COMMANDS(ComputePassEncoderSetPipeline);
  LANEWISE_COMMANDS(ComputePassEncoderSetImmediates);
  LANEWISE_COMMANDS(QueueSubmit);
  LANEWISE_COMMANDS(QueueWriteBuffer);
  intercept(api().BufferMapAsync, [](auto real, WGPUBuffer buffer, WGPUMapMode mode, auto offset,
                                     auto size, WGPUBufferMapCallbackInfo then) {
    if (!strikes("BufferMapAsync")) return real(buffer, mode, offset, size, then);
    then.callback(WGPUMapAsyncStatus_Error, {}, then.userdata1, then.userdata2);
    return WGPUFuture{};
  });
}

}  // namespace

SabotagedBackend sabotage_webgpu() {
  static const detail::Candidate adapter = detail::discover_webgpu().front();
  intercept(api().AdapterRequestDevice,
            [](auto real, WGPUAdapter handle, const WGPUDeviceDescriptor* wanted, auto then) {
              on_lost = wanted->deviceLostCallbackInfo;
              return real(handle, wanted, then);
            });
  fail_creations();
  fail_commands();
  return {[] { return Device(detail::DeviceState::open(adapter)); },
          {Failure::once, Failure::device_lost}};
}

}  // namespace lanewise::tests
#else
lanewise::tests::SabotagedBackend lanewise::tests::sabotage_webgpu() { return {}; }
#endif
