// wgpu-native, loaded at run time: its functions, its handles and its errors.
#pragma once

#include <wgpu.h>

#include <memory>
#include <string>
#include <string_view>

#include "core/library.hpp"

// clang-format off
#define LANEWISE_WGPU_OBJECTS(X)                                                                  \
  X(BindGroup) X(BindGroupLayout) X(Buffer) X(CommandBuffer) X(CommandEncoder)                    \
  X(ComputePassEncoder) X(ComputePipeline) X(PipelineLayout) X(QuerySet) X(Sampler)               \
  X(ShaderModule) X(Texture) X(TextureView)

#define LANEWISE_WGPU_FUNCTIONS(X)                                                                \
  X(AdapterGetInfo) X(AdapterGetLimits) X(AdapterHasFeature) X(AdapterInfoFreeMembers)            \
  X(AdapterRequestDevice) X(BufferGetConstMappedRange) X(BufferGetMappedRange) X(BufferMapAsync)  \
  X(BufferUnmap) X(CommandEncoderBeginComputePass) X(CommandEncoderClearBuffer)                   \
  X(CommandEncoderCopyBufferToBuffer) X(CommandEncoderFinish) X(CommandEncoderResolveQuerySet)    \
  X(ComputePassEncoderDispatchWorkgroups) X(ComputePassEncoderDispatchWorkgroupsIndirect)         \
  X(ComputePassEncoderEnd) X(ComputePassEncoderSetBindGroup) X(ComputePassEncoderSetPipeline)     \
  X(ComputePassEncoderSetImmediates) X(CreateInstance) X(DeviceCreateBindGroup)                   \
  X(DeviceCreateBindGroupLayout) X(DeviceCreateBuffer) X(DeviceCreateCommandEncoder)              \
  X(DeviceCreateComputePipeline) X(DeviceCreatePipelineLayout) X(DeviceCreateQuerySet)            \
  X(DeviceCreateShaderModule) X(DeviceGetQueue) X(DevicePoll) X(GetVersion)                       \
  X(InstanceEnumerateAdapters) X(QueueGetTimestampPeriod) X(QueueOnSubmittedWorkDone)             \
  X(QueueSubmit) X(QueueWriteBuffer) X(CommandEncoderCopyBufferToTexture)                         \
  X(CommandEncoderCopyTextureToBuffer) X(DeviceCreateSampler) X(DeviceCreateTexture)              \
  X(TextureCreateView) X(DeviceCreateShaderModuleTrusted)
// clang-format on

namespace lanewise::detail::webgpu {

/// The functions of webgpu.h and wgpu.h, without their prefix.
struct Api {
  Api();

  /// Why the functions cannot be used, or "".
  std::string error;
#define LANEWISE_DECLARE(name) decltype(&wgpu##name) name = nullptr;
#define LANEWISE_DECLARE_RELEASE(name) LANEWISE_DECLARE(name##Release)
  LANEWISE_WGPU_FUNCTIONS(LANEWISE_DECLARE)
  LANEWISE_WGPU_OBJECTS(LANEWISE_DECLARE_RELEASE)
#undef LANEWISE_DECLARE_RELEASE
#undef LANEWISE_DECLARE
};

const Api& api();

struct Release {
#define LANEWISE_RELEASE(name) \
  void operator()(WGPU##name handle) const { api().name##Release(handle); }
  LANEWISE_WGPU_OBJECTS(LANEWISE_RELEASE)
#undef LANEWISE_RELEASE
};

template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Release>;

inline WGPUStringView view_of(std::string_view text) { return {text.data(), text.size()}; }
std::string text_of(WGPUStringView view);

/// The link that chains one of wgpu.h's structs to one of webgpu.h's.
inline WGPUSType native_type(WGPUNativeSType type) { return static_cast<WGPUSType>(type); }

/// A device's handler for errors. wgpu-native calls it on the failing thread before the failing
/// call returns, so unlike error scopes, which belong to the device, it needs no lock.
WGPUUncapturedErrorCallbackInfo error_handler();

/// The first error in this thread's calls since it last asked, or "".
std::string take_error();

/// Throws `DeviceError` if `take_error` has one. `action` follows "could not".
void check(const char* action);

}  // namespace lanewise::detail::webgpu
