#include "backends/webgpu/textures.hpp"

#include "core/host_memory.hpp"
#include "core/report.hpp"

namespace lanewise::detail::webgpu {
namespace {

void check_limits(const Adapter& adapter, const TextureLayout& layout) {
  const TextureFormat& format = *layout.format;
  const bool wide_fraction =
      is_integer(format.stored) && size_of(format.stored) == 2 && format.read == float32;
  if (wide_fraction && !adapter.has(WGPUNativeFeature_TextureFormat16bitNorm)) {
    throw Unsupported(fmt::format("{} has no textures of {}.", adapter.info.name, format.name),
                      "use a format of floats, such as rgba16float or rgba32float.");
  }
  const WGPULimits& limits = adapter.limits;
  for (int axis = 0; axis < layout.axes; ++axis) {
    const std::uint32_t most = layout.axes == 1                      ? limits.maxTextureDimension1D
                               : layout.axes == 3 && !layout.layered ? limits.maxTextureDimension3D
                               : axis == 2                           ? limits.maxTextureArrayLayers
                                                                     : limits.maxTextureDimension2D;
    if (layout.size[axis] <= most) continue;
    throw Unsupported(fmt::format("a texture has {} texels in {}, and {} allows {}.",
                                  layout.size[axis], "xyz"[axis], adapter.info.name, most),
                      "split it, or keep the data in a buffer.");
  }
}

}  // namespace

WGPUTextureFormat native_format(const TextureFormat& format) {
#define LANEWISE_FORMAT(name, enumerator, channels, stored, read) WGPUTextureFormat_##enumerator,
  constexpr WGPUTextureFormat formats[] = {LANEWISE_TEXTURE_FORMATS(LANEWISE_FORMAT)};
#undef LANEWISE_FORMAT
  return formats[&format - texture_formats().data()];
}

GpuTexture::GpuTexture(Context& context, const TextureLayout& layout)
    : context_(context), layout_(layout) {
  const Gpu& gpu = context.gpu;
  gpu.require_alive();
  check_limits(gpu.adapter, layout);
  const auto [x, y, z] = layout.size;
  WGPUTextureDescriptor descriptor{};
  descriptor.dimension = layout.axes == 1                     ? WGPUTextureDimension_1D
                         : layout.axes == 2 || layout.layered ? WGPUTextureDimension_2D
                                                              : WGPUTextureDimension_3D;
  descriptor.format = native_format(*layout.format);
  descriptor.mipLevelCount = descriptor.sampleCount = 1;
  const auto create = [&](WGPUExtent3D size, WGPUTextureUsage usage) {
    descriptor.size = size;
    descriptor.usage = usage | WGPUTextureUsage_CopySrc | WGPUTextureUsage_CopyDst |
                       WGPUTextureUsage_TextureBinding;
    Owned<WGPUTexture> made(api().DeviceCreateTexture(gpu.device, &descriptor));
    if (!take_error().empty()) made.reset();
    return made;
  };
  // The C API has no other way to ask what a format allows.
  storable = create({1, 1, 1}, WGPUTextureUsage_StorageBinding) != nullptr;
  filterable =
      layout.format->stored != float32 || gpu.adapter.has(WGPUFeatureName_Float32Filterable);
  const std::uint64_t bytes = layout.row_bytes() * y * z;
  if (!gpu.adapter.features.emulated || host_has_room(bytes))
    handle_ = create({x, y, z}, storable ? WGPUTextureUsage_StorageBinding : WGPUTextureUsage_None);
  gpu.require_alive();
  if (handle_ != nullptr) return;
  throw OutOfMemory(fmt::format("{} has no room for a texture of {}.", gpu.adapter.info.name,
                                describe_bytes(bytes)),
                    "release some buffers or textures first.");
}

GpuTexture::~GpuTexture() {
  const std::lock_guard lock(context_.timeline.mutex);
  for (const auto& [dimension, view] : views_) context_.pipelines.forget(view.get());
}

WGPUTextureView GpuTexture::view(WGPUTextureViewDimension dimension) {
  if (const auto found = views_.find(dimension); found != views_.end()) return found->second.get();
  WGPUTextureViewDescriptor descriptor{};
  descriptor.dimension = dimension;
  descriptor.mipLevelCount = 1;
  descriptor.arrayLayerCount = layout_.layered ? layout_.size[2] : 1;
  descriptor.aspect = WGPUTextureAspect_All;
  Owned<WGPUTextureView> created(api().TextureCreateView(handle_.get(), &descriptor));
  check("view a texture");
  return (views_[dimension] = std::move(created)).get();
}

void GpuTexture::copy(Spot rows, bool into_texture) {
  const auto [x, y, z] = layout_.size;
  const WGPUExtent3D size{x, y, z};
  const WGPUTexelCopyBufferInfo buffer{
      {rows.offset, static_cast<std::uint32_t>(layout_.row_bytes()), y}, rows.buffer};
  const WGPUTexelCopyTextureInfo texture{handle_.get(), 0, {}, WGPUTextureAspect_All};
  WGPUCommandEncoder encoder = context_.timeline.encoder();
  if (into_texture) {
    api().CommandEncoderCopyBufferToTexture(encoder, &buffer, &texture, &size);
  } else {
    api().CommandEncoderCopyTextureToBuffer(encoder, &texture, &buffer, &size);
  }
  context_.timeline.account(std::uint64_t{x} * y * z);
}

WGPUSampler sampler_for(Context& context, const Sampler& sampler) {
  Owned<WGPUSampler>& kept = context.samplers[sampler];
  if (kept != nullptr) return kept.get();
  constexpr WGPUAddressMode addresses[] = {WGPUAddressMode_ClampToEdge, WGPUAddressMode_Repeat,
                                           WGPUAddressMode_MirrorRepeat};
  WGPUSamplerDescriptor descriptor{};
  descriptor.addressModeU = descriptor.addressModeV = descriptor.addressModeW =
      addresses[static_cast<int>(sampler.address)];
  descriptor.magFilter = descriptor.minFilter =
      sampler.filter == Sampler::Filter::linear ? WGPUFilterMode_Linear : WGPUFilterMode_Nearest;
  descriptor.mipmapFilter = WGPUMipmapFilterMode_Nearest;
  descriptor.maxAnisotropy = 1;
  Owned<WGPUSampler> created(api().DeviceCreateSampler(context.gpu.device, &descriptor));
  check("make a sampler");
  return (kept = std::move(created)).get();
}

}  // namespace lanewise::detail::webgpu
