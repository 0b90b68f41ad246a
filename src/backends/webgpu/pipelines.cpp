#include "backends/webgpu/pipelines.hpp"

#include <algorithm>

#include "backends/webgpu/before_exit.hpp"
#include "core/float_mode.hpp"

namespace lanewise::detail::webgpu {
namespace {

constexpr std::size_t max_bind_groups = 4096;

/// The positions of one group among sorted slots: the first, and how many.
std::pair<std::size_t, std::size_t> span_of(const std::vector<Slot>& slots, std::uint32_t group) {
  const auto found = std::ranges::equal_range(slots, group, {}, &Slot::group);
  return {found.begin() - slots.begin(), found.size()};
}

}  // namespace

WGPUBindGroupLayout Pipelines::layout_for(std::span<const Slot> slots) {
  const std::lock_guard lock(layouts_mutex_);
  Owned<WGPUBindGroupLayout>& layout = layouts_[{slots.begin(), slots.end()}];
  if (layout != nullptr) return layout.get();
  std::vector<WGPUBindGroupLayoutEntry> entries;
  for (const Slot& slot : slots) {
    WGPUBindGroupLayoutEntry& entry = entries.emplace_back();
    entry.binding = slot.binding;
    entry.visibility = WGPUShaderStage_Compute;
    entry.buffer.type = slot.type;
    entry.buffer.hasDynamicOffset = slot.dynamic ? 1 : 0;
    entry.buffer.minBindingSize = slot.least_bytes;
  }
  const WGPUBindGroupLayoutDescriptor descriptor{nullptr, {}, entries.size(), entries.data()};
  Owned<WGPUBindGroupLayout> created(api().DeviceCreateBindGroupLayout(gpu_.device, &descriptor));
  check("lay out a bind group");
  layout = std::move(created);
  return layout.get();
}

// Layouts are always explicit: automatic ones drop unused bindings and allow no push constants.
Pipeline Pipelines::create(const PipelineRequest& request, std::string& error) {
  const DefaultFloatMode mode;
  gpu_.require_alive();
  Pipeline pipeline{nullptr, request.slots, {}};
  const std::uint32_t groups = request.slots.empty() ? 0 : request.slots.back().group + 1;
  for (std::uint32_t group = 0; group < groups; ++group) {
    const auto [first, count] = span_of(request.slots, group);
    pipeline.layouts.push_back(layout_for(std::span(request.slots).subspan(first, count)));
  }
  const WGPUShaderModuleDescriptor module_descriptor{request.source, {}};
  const Owned<WGPUShaderModule> module(
      api().DeviceCreateShaderModule(gpu_.device, &module_descriptor));
  if (error = take_error(); !error.empty()) return pipeline;

  const WGPUPushConstantRange range{WGPUShaderStage_Compute, 0, request.push_bytes};
  const WGPUPipelineLayoutExtras extras{
      {nullptr, native_type(WGPUSType_PipelineLayoutExtras)}, 1, &range};
  const WGPUPipelineLayoutDescriptor layout_descriptor{
      request.push_bytes == 0 ? nullptr : &extras.chain,
      {},
      pipeline.layouts.size(),
      pipeline.layouts.data()};
  const Owned<WGPUPipelineLayout> layout(
      api().DeviceCreatePipelineLayout(gpu_.device, &layout_descriptor));
  const WGPUComputePipelineDescriptor descriptor{
      nullptr,
      {},
      layout.get(),
      {nullptr, module.get(), view_of(request.entry), request.constants.size(),
       request.constants.data()}};
  pipeline.handle.reset(api().DeviceCreateComputePipeline(gpu_.device, &descriptor));
  if (error = take_error(); !error.empty()) pipeline.handle.reset();
  return pipeline;
}

Pipeline Pipelines::create_own(const std::string& source, const std::vector<bool>& writable,
                               std::size_t words, std::string& error) {
  const WGPUShaderSourceWGSL text{{nullptr, WGPUSType_ShaderSourceWGSL}, view_of(source)};
  PipelineRequest request{.source = &text.chain, .entry = "main", .slots = {}};
  if (wgsl::is_pushed(words, gpu_.adapter.features)) {
    request.push_bytes = 4 * words;
  } else {
    request.slots.push_back({.type = WGPUBufferBindingType_Uniform, .dynamic = true});
  }
  for (std::uint32_t k = 0; k < writable.size(); ++k) {
    request.slots.push_back({.binding = k + 1,
                             .type = writable[k] ? WGPUBufferBindingType_Storage
                                                 : WGPUBufferBindingType_ReadOnlyStorage});
  }
  return create(request, error);
}

WGPUBindGroup Pipelines::group_for(WGPUBindGroupLayout layout, std::span<const Slot> slots,
                                   std::span<const Range> ranges) {
  key_.first = layout;
  key_.second.assign(ranges.begin(), ranges.end());
  if (!slots.empty() && slots[0].dynamic) key_.second[0].start.offset = 0;
  if (const auto found = groups_.find(key_); found != groups_.end()) return found->second.get();

  std::vector<WGPUBindGroupEntry> entries;
  for (std::size_t k = 0; k < slots.size(); ++k) {
    const Range& range = key_.second[k];
    entries.push_back({nullptr, slots[k].binding, range.start.buffer, range.start.offset,
                       range.bytes, nullptr, nullptr});
  }
  const WGPUBindGroupDescriptor descriptor{nullptr, {}, layout, entries.size(), entries.data()};
  Owned<WGPUBindGroup> group(api().DeviceCreateBindGroup(gpu_.device, &descriptor));
  check("bind a kernel's buffers");
  if (groups_.size() >= max_bind_groups) groups_.clear();
  return groups_.emplace(key_, std::move(group)).first->second.get();
}

WGPUComputePassEncoder Pipelines::bind(const Pipeline& pipeline, std::span<const Range> ranges) {
  if (gpu_.adapter.features.emulated) watch_this_thread();
  WGPUComputePassEncoder pass = timeline_.pass();
  api().ComputePassEncoderSetPipeline(pass, pipeline.handle.get());
  timeline_.require_accepted();
  for (std::uint32_t group = 0; group < pipeline.layouts.size(); ++group) {
    const auto [first, count] = span_of(pipeline.slots, group);
    const bool dynamic = count != 0 && pipeline.slots[first].dynamic;
    const auto offset = static_cast<std::uint32_t>(dynamic ? ranges[first].start.offset : 0);
    WGPUBindGroup bound =
        group_for(pipeline.layouts[group], std::span(pipeline.slots).subspan(first, count),
                  ranges.subspan(first, count));
    api().ComputePassEncoderSetBindGroup(pass, group, bound, dynamic ? 1 : 0, &offset);
    timeline_.require_accepted();
  }
  return pass;
}

WGPUComputePassEncoder Pipelines::bind_own(const Pipeline& pipeline, std::vector<Range>& ranges,
                                           const std::vector<std::uint32_t>& words) {
  const bool pushed = wgsl::is_pushed(words.size(), gpu_.adapter.features);
  if (!pushed)
    ranges.insert(ranges.begin(), {timeline_.stage_uniform(words), Timeline::uniform_bytes});
  WGPUComputePassEncoder pass = bind(pipeline, ranges);
  if (pushed) api().ComputePassEncoderSetPushConstants(pass, 0, 4 * words.size(), words.data());
  return pass;
}

void Pipelines::forget(WGPUBuffer buffer) {
  std::erase_if(groups_, [buffer](const auto& entry) {
    return std::ranges::any_of(
        entry.first.second, [buffer](const Range& range) { return range.start.buffer == buffer; });
  });
}

}  // namespace lanewise::detail::webgpu
