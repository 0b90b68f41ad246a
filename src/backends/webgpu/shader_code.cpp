#include "backends/webgpu/shader_code.hpp"

#include <algorithm>
#include <cstring>

#include "backends/webgpu/textures.hpp"
#include "core/report.hpp"
#include "core/stack.hpp"

namespace lanewise::detail::webgpu {
namespace {

using Kind = ForeignShader::Kind;

/// The translator recurses through chains of operators, constants and calls, however short.
constexpr std::size_t stack_for_depth = std::size_t{256} << 20;

void require_within(const ForeignShader& shader, const Adapter& adapter, const std::string& what,
                    std::uint64_t needed, std::uint64_t limit) {
  if (needed <= limit) return;
  throw Unsupported(fmt::format("{} needs {} {}, but {} allows {}.", shader.describe(), needed,
                                what, adapter.info.name, limit),
                    "use less, or another device.");
}

/// wgpu-native accepts too much workgroup memory silently, and names no binding for the others.
void check_limits(const ForeignShader& shader, const Adapter& adapter) {
  const WGPULimits& limits = adapter.limits;
  require_within(shader, adapter, "bytes of workgroup memory", shader.shared_bytes,
                 limits.maxComputeWorkgroupStorageSize);
  const auto limit_count = [&](Kind kind, const char* what, std::uint64_t limit) {
    require_within(shader, adapter, what,
                   std::ranges::count(shader.slots, kind, &ForeignShader::Slot::kind), limit);
  };
  limit_count(Kind::uniform, "uniform buffers", limits.maxUniformBuffersPerShaderStage);
  limit_count(Kind::storage, "storage buffers",
              limits.maxStorageBuffersPerShaderStage - (shader.watches_loops ? 1 : 0));
  limit_count(Kind::sampled_texture, "sampled textures", limits.maxSampledTexturesPerShaderStage);
  limit_count(Kind::storage_texture, "storage textures", limits.maxStorageTexturesPerShaderStage);
  limit_count(Kind::sampler, "samplers", limits.maxSamplersPerShaderStage);
  for (const ForeignShader::Slot& slot : shader.slots) {
    require_within(shader, adapter, "bytes for " + slot.describe(), slot.least_bytes,
                   slot.kind == Kind::uniform          ? limits.maxUniformBufferBindingSize
                   : slot.kind == Kind::push_constants ? limits.maxImmediateSize
                                                       : adapter.info.limits.buffer_bytes);
  }
}

bool is_float_texture(const ForeignShader::Slot& slot) {
  return slot.kind == Kind::sampled_texture && slot.types.contains(float32);
}

Slot layout_of(const ForeignShader& shader, std::uint32_t position) {
  constexpr WGPUTextureViewDimension views[] = {
      WGPUTextureViewDimension_1D,   WGPUTextureViewDimension_2D,
      WGPUTextureViewDimension_3D,   WGPUTextureViewDimension_2DArray,
      WGPUTextureViewDimension_Cube, WGPUTextureViewDimension_CubeArray};
  const ForeignShader::Slot& declared = shader.slots[position];
  // With the size in the layout, a shader that needs more fails here, and not in a whole batch.
  Slot slot{.binding = position, .least_bytes = declared.least_bytes};
  if (declared.is_texture()) slot.view = views[static_cast<int>(declared.view)];
  switch (declared.kind) {
    case Kind::uniform: slot.type = WGPUBufferBindingType_Uniform; break;
    case Kind::storage:
      slot.type =
          declared.writes ? WGPUBufferBindingType_Storage : WGPUBufferBindingType_ReadOnlyStorage;
      break;
    case Kind::sampled_texture:
      slot.sampled = declared.types.contains(int32)    ? WGPUTextureSampleType_Sint
                     : declared.types.contains(uint32) ? WGPUTextureSampleType_Uint
                     : shader.has_sampler()            ? WGPUTextureSampleType_Float
                                                       : WGPUTextureSampleType_UnfilterableFloat;
      break;
    case Kind::storage_texture:
      slot.format = native_format(*declared.format);
      slot.stored = !declared.writes ? WGPUStorageTextureAccess_ReadOnly
                    : declared.reads ? WGPUStorageTextureAccess_ReadWrite
                                     : WGPUStorageTextureAccess_WriteOnly;
      break;
    case Kind::sampler:
      slot.sampler = std::ranges::any_of(shader.slots, is_float_texture)
                         ? WGPUSamplerBindingType_Filtering
                         : WGPUSamplerBindingType_NonFiltering;
      break;
    case Kind::push_constants: break;
  }
  return slot;
}

bool writes(const Slot& slot) { return slot.type == WGPUBufferBindingType_Storage; }

}  // namespace

ShaderCode::ShaderCode(Context& context, const ForeignShader& shader) : context_(context) {
  check_limits(shader, context.gpu.adapter);
  const bool is_text = shader.language == ForeignShader::Language::wgsl;
  std::vector<std::uint32_t> words(is_text ? 0 : shader.source.size() / 4);
  if (!is_text) std::memcpy(words.data(), shader.source.data(), 4 * words.size());
  const WGPUShaderSourceWGSL text{{nullptr, WGPUSType_ShaderSourceWGSL}, view_of(shader.source)};
  const WGPUShaderSourceSPIRV binary{{nullptr, WGPUSType_ShaderSourceSPIRV},
                                     static_cast<std::uint32_t>(words.size()),
                                     words.data()};
  std::vector<WGPUConstantEntry> constants;
  for (const auto& [key, value] : shader.constants)
    constants.push_back({nullptr, view_of(key), to_double(value)});

  PipelineRequest request{.source = is_text ? &text.chain : &binary.chain,
                          .stack_bytes = stack_for_depth + stack_to_compile(shader.source.size()),
                          .entry = shader.entry,
                          .constants = constants};
  const auto count = static_cast<std::uint32_t>(shader.slots.size());
  for (std::uint32_t k = 0; k < count; ++k) {
    if (shader.slots[k].kind == Kind::push_constants) {
      request.push_bytes = round_up(shader.slots[k].least_bytes, 4);
    } else {
      request.slots.push_back(layout_of(shader, k));
    }
  }
  if (shader.watches_loops) request.slots.push_back({count, WGPUBufferBindingType_Storage});
  std::string error;
  pipeline_ = context.pipelines.create(request, error);
  if (!error.empty()) {
    throw CompileError(fmt::format("{} did not compile for {}: {}", shader.describe(),
                                   context.gpu.adapter.info.name, error),
                       "correct the shader or its constants.");
  }
}

bool ShaderCode::is_written(const Memory* memory, const ForeignDispatch& dispatch) const {
  return std::ranges::any_of(pipeline_.slots, [&](const Slot& slot) {
    return writes(slot) && dispatch.slots[slot.binding].place.memory == memory;
  });
}

/// WebGPU binds only whole words at aligned offsets, and no buffer both read-only and writable.
bool ShaderCode::can_bind(const Slot& slot, const Bound& bound,
                          const ForeignDispatch& dispatch) const {
  const WGPULimits& limits = context_.gpu.adapter.limits;
  const std::uint32_t alignment = slot.type == WGPUBufferBindingType_Uniform
                                      ? limits.minUniformBufferOffsetAlignment
                                      : limits.minStorageBufferOffsetAlignment;
  return bound.place.offset % alignment == 0 && bound.bytes % 4 == 0 &&
         (writes(slot) || !is_written(bound.place.memory, dispatch));
}

void ShaderCode::launch(const ForeignDispatch& dispatch) {
  // The commands keep these buffers alive.
  const auto release = [this](WGPUBuffer buffer) {
    context_.pipelines.forget(buffer);
    Release()(buffer);
  };
  std::vector<std::unique_ptr<WGPUBufferImpl, decltype(release)>> copies;
  const auto copy_of = [&](Place place, std::uint64_t bytes) {
    copies.emplace_back(context_.gpu.create_buffer(round_up(bytes, 4), general_usage).release(),
                        release);
    context_.transfers.copy({copies.back().get(), 0}, spot_of(place), bytes);
    return Spot{copies.back().get(), 0};
  };

  ranges_.clear();
  for (const Slot& slot : pipeline_.slots) {
    const Bound& bound = dispatch.slots[slot.binding];
    if (bound.texture != nullptr) {
      ranges_.push_back({.view = static_cast<GpuTexture&>(*bound.texture).view(slot.view)});
    } else if (bound.place.memory == nullptr) {
      ranges_.push_back({.sampler = sampler_for(context_, bound.sampler)});
    } else {
      const std::uint64_t bytes =
          slot.type == WGPUBufferBindingType_Uniform ? slot.least_bytes : bound.bytes;
      const bool in_place = can_bind(slot, bound, dispatch);
      ranges_.push_back(
          {in_place ? spot_of(bound.place) : copy_of(bound.place, bytes), round_up(bytes, 4)});
    }
  }
  const Spot counts = dispatch.counts.memory == nullptr ? Spot{}
                      : is_written(dispatch.counts.memory, dispatch)
                          ? copy_of(dispatch.counts, sizeof(dispatch.groups))
                          : spot_of(dispatch.counts);
  WGPUComputePassEncoder pass = context_.pipelines.bind(pipeline_, ranges_);
  if (!dispatch.pushed.empty())
    api().ComputePassEncoderSetImmediates(pass, 0, dispatch.pushed.data(), dispatch.pushed.size());
  const auto [x, y, z] = dispatch.groups;
  if (counts.buffer == nullptr) {
    api().ComputePassEncoderDispatchWorkgroups(pass, x, y, z);
  } else {
    api().ComputePassEncoderDispatchWorkgroupsIndirect(pass, counts.buffer, counts.offset);
  }
  for (std::size_t k = 0; k < ranges_.size(); ++k) {
    const Bound& bound = dispatch.slots[pipeline_.slots[k].binding];
    if (writes(pipeline_.slots[k]) && ranges_[k].start != spot_of(bound.place))
      context_.transfers.copy(spot_of(bound.place), ranges_[k].start, bound.bytes);
  }
  constexpr int typical_lanes = 64;
  context_.timeline.account(std::uint64_t{x} * y * z * typical_lanes);
}

}  // namespace lanewise::detail::webgpu
