#include "backends/webgpu/shader_code.hpp"

#include <algorithm>
#include <cstring>

#include "core/report.hpp"

namespace lanewise::detail::webgpu {
namespace {

using Usage = ForeignShader::Usage;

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
  const std::size_t uniforms =
      std::ranges::count(shader.slots, Usage::uniform, &ForeignShader::Slot::usage);
  require_within(shader, adapter, "bytes of workgroup memory", shader.shared_bytes,
                 limits.maxComputeWorkgroupStorageSize);
  require_within(shader, adapter, "uniform buffers", uniforms,
                 limits.maxUniformBuffersPerShaderStage);
  require_within(shader, adapter, "storage buffers", shader.slots.size() - uniforms,
                 limits.maxStorageBuffersPerShaderStage);
  for (const ForeignShader::Slot& slot : shader.slots) {
    const std::string name = " for " + slot.describe();
    require_within(shader, adapter, "bind groups" + name,
                   static_cast<std::uint32_t>(slot.group) + 1ULL, limits.maxBindGroups);
    require_within(shader, adapter, "bindings" + name,
                   static_cast<std::uint32_t>(slot.binding) + 1ULL, limits.maxBindingsPerBindGroup);
    require_within(shader, adapter, "bytes" + name, slot.least_bytes,
                   slot.usage == Usage::uniform ? limits.maxUniformBufferBindingSize
                                                : adapter.info.limits.buffer_bytes);
  }
}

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
    constants.push_back({nullptr, view_of(key), value});

  PipelineRequest request{.source = is_text ? &text.chain : &binary.chain,
                          .entry = shader.entry,
                          .slots = {},
                          .constants = constants};
  for (const ForeignShader::Slot& slot : shader.slots) {
    // With the size in the layout, a shader that needs more fails here, and not in a whole batch.
    request.slots.push_back({.group = static_cast<std::uint32_t>(slot.group),
                             .binding = static_cast<std::uint32_t>(slot.binding),
                             .type = slot.usage == Usage::uniform ? WGPUBufferBindingType_Uniform
                                     : slot.usage == Usage::read
                                         ? WGPUBufferBindingType_ReadOnlyStorage
                                         : WGPUBufferBindingType_Storage,
                             .least_bytes = slot.least_bytes});
  }
  std::string error;
  pipeline_ = context.pipelines.create(request, error);
  if (!error.empty()) {
    throw CompileError(fmt::format("{} did not compile for {}: {}", shader.describe(),
                                   context.gpu.adapter.info.name, error),
                       "correct the shader or its constants.");
  }
}

bool ShaderCode::is_written(const Memory* memory, const ForeignDispatch& dispatch) const {
  for (std::size_t slot = 0; slot < dispatch.buffers.size(); ++slot) {
    if (writes(slot) && dispatch.buffers[slot].first.memory == memory) return true;
  }
  return false;
}

/// WebGPU binds only whole words at aligned offsets, and no buffer both read-only and writable.
bool ShaderCode::can_bind(std::size_t slot, const ForeignDispatch& dispatch) const {
  const WGPULimits& limits = context_.gpu.adapter.limits;
  const auto& [place, bytes] = dispatch.buffers[slot];
  const bool uniform = pipeline_.slots[slot].type == WGPUBufferBindingType_Uniform;
  const std::uint32_t alignment =
      uniform ? limits.minUniformBufferOffsetAlignment : limits.minStorageBufferOffsetAlignment;
  return place.offset % alignment == 0 && bytes % 4 == 0 &&
         (writes(slot) || !is_written(place.memory, dispatch));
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

  std::vector<Range> ranges;
  for (std::size_t slot = 0; slot < dispatch.buffers.size(); ++slot) {
    auto [place, bytes] = dispatch.buffers[slot];
    if (pipeline_.slots[slot].type == WGPUBufferBindingType_Uniform)
      bytes = pipeline_.slots[slot].least_bytes;
    ranges.push_back(
        {can_bind(slot, dispatch) ? spot_of(place) : copy_of(place, bytes), round_up(bytes, 4)});
  }
  const auto [x, y, z] = dispatch.groups;
  if (dispatch.counts.memory == nullptr) {
    api().ComputePassEncoderDispatchWorkgroups(context_.pipelines.bind(pipeline_, ranges), x, y, z);
  } else {
    const Spot counts = is_written(dispatch.counts.memory, dispatch)
                            ? copy_of(dispatch.counts, sizeof(dispatch.groups))
                            : spot_of(dispatch.counts);
    api().ComputePassEncoderDispatchWorkgroupsIndirect(context_.pipelines.bind(pipeline_, ranges),
                                                       counts.buffer, counts.offset);
  }
  for (std::size_t slot = 0; slot < ranges.size(); ++slot) {
    const auto& [place, bytes] = dispatch.buffers[slot];
    if (writes(slot) && ranges[slot].start != spot_of(place))
      context_.transfers.copy(spot_of(place), ranges[slot].start, bytes);
  }
  constexpr int typical_lanes = 64;
  context_.timeline.account(std::uint64_t{x} * y * z * typical_lanes);
}

}  // namespace lanewise::detail::webgpu
