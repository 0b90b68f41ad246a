#include "backends/webgpu/pipelines.hpp"

#include <algorithm>

#include "backends/webgpu/before_exit.hpp"
#include "backends/webgpu/survival.hpp"
#include "core/float_mode.hpp"
#include "core/stack.hpp"

namespace lanewise::detail::webgpu {
namespace {

constexpr std::size_t max_bind_groups = 4096;

}  // namespace

WGPUBindGroupLayout Pipelines::layout_for(const std::vector<Slot>& slots, std::string& error) {
  const std::lock_guard lock(layouts_mutex_);
  Owned<WGPUBindGroupLayout>& layout = layouts_[slots];
  if (layout != nullptr) return layout.get();
  std::vector<WGPUBindGroupLayoutEntry> entries;
  for (const Slot& slot : slots) {
    WGPUBindGroupLayoutEntry& entry = entries.emplace_back();
    entry.binding = slot.binding;
    entry.visibility = WGPUShaderStage_Compute;
    entry.buffer = {nullptr, slot.type, slot.dynamic ? 1U : 0U, slot.least_bytes};
    entry.sampler.type = slot.sampler;
    entry.texture = {nullptr, slot.sampled, slot.view, 0};
    entry.storageTexture = {nullptr, slot.stored, slot.format, slot.view};
  }
  const WGPUBindGroupLayoutDescriptor descriptor{nullptr, {}, entries.size(), entries.data()};
  layout.reset(api().DeviceCreateBindGroupLayout(gpu_.device, &descriptor));
  if (error = take_error(); !error.empty()) layout.reset();
  return layout.get();
}

// Layouts are always explicit: automatic ones drop unused bindings and allow no push constants.
void Pipelines::compile(const PipelineRequest& request, Pipeline& pipeline, std::string& error) {
  const DefaultFloatMode mode;
  const auto succeeds = [&](const std::function<void()>& call) {
    const bool returned = survives(call);
    error = returned ? take_error() : "wgpu-native's translator gave up, and printed why.";
    return error.empty();
  };
  const WGPUShaderModuleDescriptor source{const_cast<WGPUChainedStruct*>(request.source), {}};
  Owned<WGPUShaderModule> module;
  const auto create = [&] {
    module.reset(request.is_trusted ? api().DeviceCreateShaderModuleTrusted(
                                          gpu_.device, &source, WGPUShaderRuntimeChecks_None)
                                    : api().DeviceCreateShaderModule(gpu_.device, &source));
  };
  if (!succeeds(create)) return;
  pipeline.layout = layout_for(request.slots, error);
  if (!error.empty()) return;
  const WGPUPipelineLayoutDescriptor groups{nullptr, {}, 1, &pipeline.layout, request.push_bytes};
  const Owned<WGPUPipelineLayout> layout(api().DeviceCreatePipelineLayout(gpu_.device, &groups));
  const WGPUComputePipelineDescriptor whole{nullptr,
                                            {},
                                            layout.get(),
                                            {nullptr, module.get(), view_of(request.entry),
                                             request.constants.size(), request.constants.data()}};
  Owned<WGPUComputePipeline> handle;
  if (succeeds([&] { handle.reset(api().DeviceCreateComputePipeline(gpu_.device, &whole)); }))
    pipeline.handle = std::move(handle);
}

Pipeline Pipelines::create(const PipelineRequest& request, std::string& error) {
  gpu_.require_alive();
  Pipeline pipeline{nullptr, request.slots};
  // Rust takes a thread that has outlived a panic to be panicking still, so none is used twice.
  on_new_thread(request.stack_bytes, [&] { compile(request, pipeline, error); });
  gpu_.require_alive();
  return pipeline;
}

Pipeline Pipelines::create_own(const std::string& source, const std::vector<bool>& writable,
                               std::size_t words, std::string& error) {
  const WGPUShaderSourceWGSL text{{nullptr, WGPUSType_ShaderSourceWGSL}, view_of(source)};
  PipelineRequest request{.source = &text.chain,
                          .stack_bytes = stack_to_compile(source.size()),
                          .entry = "main",
                          .is_trusted = true};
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

WGPUBindGroup Pipelines::group_for(const Pipeline& pipeline, std::span<const Range> ranges) {
  const std::vector<Slot>& slots = pipeline.slots;
  key_.first = pipeline.layout;
  key_.second.assign(ranges.begin(), ranges.end());
  if (!slots.empty() && slots[0].dynamic) key_.second[0].start.offset = 0;
  if (const auto found = groups_.find(key_); found != groups_.end()) return found->second.get();

  std::vector<WGPUBindGroupEntry> entries;
  for (std::size_t k = 0; k < slots.size(); ++k) {
    const Range& range = key_.second[k];
    entries.push_back({nullptr, slots[k].binding, range.start.buffer, range.start.offset,
                       range.bytes, range.sampler, range.view});
  }
  const WGPUBindGroupDescriptor descriptor{
      nullptr, {}, pipeline.layout, entries.size(), entries.data()};
  Owned<WGPUBindGroup> group(api().DeviceCreateBindGroup(gpu_.device, &descriptor));
  check("bind a kernel's buffers");
  if (groups_.size() >= max_bind_groups) groups_.clear();
  return groups_.emplace(key_, std::move(group)).first->second.get();
}

WGPUComputePassEncoder Pipelines::bind(const Pipeline& pipeline, std::span<const Range> ranges) {
  if (gpu_.adapter.features.emulated) watch_this_thread();
  WGPUComputePassEncoder pass = timeline_.pass();
  if (current_pass_ == timeline_.passes() && current_.lock() == pipeline.handle &&
      std::ranges::equal(ranges, current_ranges_))
    return pass;
  current_.reset();
  api().ComputePassEncoderSetPipeline(pass, pipeline.handle.get());
  timeline_.require_accepted();
  const bool dynamic = !ranges.empty() && pipeline.slots[0].dynamic;
  const auto offset = static_cast<std::uint32_t>(dynamic ? ranges[0].start.offset : 0);
  api().ComputePassEncoderSetBindGroup(pass, 0, group_for(pipeline, ranges), dynamic ? 1 : 0,
                                       &offset);
  timeline_.require_accepted();
  current_pass_ = timeline_.passes();
  current_ = pipeline.handle;
  current_ranges_.assign(ranges.begin(), ranges.end());
  return pass;
}

WGPUComputePassEncoder Pipelines::bind_own(const Pipeline& pipeline, std::vector<Range>& ranges,
                                           const std::vector<std::uint32_t>& words) {
  const bool pushed = wgsl::is_pushed(words.size(), gpu_.adapter.features);
  if (!pushed)
    ranges.insert(ranges.begin(), {timeline_.stage_uniform(words), Timeline::uniform_bytes});
  WGPUComputePassEncoder pass = bind(pipeline, ranges);
  if (pushed) api().ComputePassEncoderSetImmediates(pass, 0, words.data(), 4 * words.size());
  return pass;
}

void Pipelines::forget(const void* handle) {
  current_.reset();
  std::erase_if(groups_, [handle](const auto& entry) {
    return std::ranges::any_of(entry.first.second, [handle](const Range& range) {
      return range.start.buffer == handle || range.view == handle;
    });
  });
}

}  // namespace lanewise::detail::webgpu
