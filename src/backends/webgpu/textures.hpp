// Textures and samplers on a WebGPU device.
#pragma once

#include "backends/webgpu/context.hpp"

namespace lanewise::detail::webgpu {

WGPUTextureFormat native_format(const TextureFormat& format);

class GpuTexture : public DeviceTexture {
 public:
  GpuTexture(Context& context, const TextureLayout& layout);
  ~GpuTexture() override;

  // These need the timeline's lock.
  WGPUTextureView view(WGPUTextureViewDimension dimension);
  void copy(Spot rows, bool into_texture);

 private:
  Context& context_;
  TextureLayout layout_;
  Owned<WGPUTexture> handle_;
  std::map<WGPUTextureViewDimension, Owned<WGPUTextureView>> views_;
};

/// It needs the timeline's lock.
WGPUSampler sampler_for(Context& context, const Sampler& sampler);

}  // namespace lanewise::detail::webgpu
