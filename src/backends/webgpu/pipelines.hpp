// Compiles shaders into pipelines and records their dispatches, reusing layouts and bind groups.
#pragma once

#include <map>
#include <span>
#include <vector>

#include "backends/webgpu/timeline.hpp"

namespace lanewise::detail::webgpu {

/// One binding that a shader declares, in group 0. Of its four kinds, one is set.
struct Slot {
  std::uint32_t binding = 0;
  WGPUBufferBindingType type = WGPUBufferBindingType_BindingNotUsed;
  bool dynamic = false;  // Whether its offset changes at each dispatch.
  std::uint64_t least_bytes = 0;
  WGPUSamplerBindingType sampler = WGPUSamplerBindingType_BindingNotUsed;
  WGPUTextureSampleType sampled = WGPUTextureSampleType_BindingNotUsed;
  WGPUStorageTextureAccess stored = WGPUStorageTextureAccess_BindingNotUsed;
  WGPUTextureFormat format = WGPUTextureFormat_Undefined;
  WGPUTextureViewDimension view = WGPUTextureViewDimension_Undefined;

  auto operator<=>(const Slot& other) const = default;
};

/// What a dispatch binds to a slot.
struct Range {
  Spot start = {};
  std::uint64_t bytes = 0;
  WGPUTextureView view = nullptr;
  WGPUSampler sampler = nullptr;

  auto operator<=>(const Range& other) const = default;
};

struct PipelineRequest {
  const WGPUChainedStruct* source;
  std::size_t stack_bytes;
  std::string_view entry;
  std::vector<Slot> slots = {};
  std::uint32_t push_bytes = 0;
  std::span<const WGPUConstantEntry> constants = {};
  /// Generated code has checks of its own. wgpu-native would add one to every access, and a counter
  /// to every loop.
  bool is_trusted = false;
};

struct Pipeline {
  std::shared_ptr<WGPUComputePipelineImpl> handle;
  std::vector<Slot> slots;
  WGPUBindGroupLayout layout = nullptr;  // `Pipelines` owns it.
};

class Pipelines {
 public:
  Pipelines(Gpu& gpu, Timeline& timeline) : gpu_(gpu), timeline_(timeline) {}

  /// Needs no lock. If the driver refuses, `handle` is null and `error` says why.
  Pipeline create(const PipelineRequest& request, std::string& error);
  /// For the library's own shaders: storage buffers from binding 1, and `wgsl::declare_words`.
  Pipeline create_own(const std::string& source, const std::vector<bool>& writable,
                      std::size_t words, std::string& error);

  // The rest need the timeline's lock.

  /// Makes a pipeline and its buffers current, and returns the pass to dispatch in.
  WGPUComputePassEncoder bind(const Pipeline& pipeline, std::span<const Range> ranges);
  /// The same for a pipeline from `create_own`.
  WGPUComputePassEncoder bind_own(const Pipeline& pipeline, std::vector<Range>& ranges,
                                  const std::vector<std::uint32_t>& words);
  /// Drops the bind groups that would keep a buffer or a texture's view alive.
  void forget(const void* handle);

 private:
  WGPUBindGroupLayout layout_for(const std::vector<Slot>& slots, std::string& error);
  void compile(const PipelineRequest& request, Pipeline& pipeline, std::string& error);
  WGPUBindGroup group_for(const Pipeline& pipeline, std::span<const Range> ranges);

  using GroupKey = std::pair<WGPUBindGroupLayout, std::vector<Range>>;

  Gpu& gpu_;
  Timeline& timeline_;
  std::mutex layouts_mutex_;
  std::map<std::vector<Slot>, Owned<WGPUBindGroupLayout>> layouts_;
  std::map<GroupKey, Owned<WGPUBindGroup>> groups_;
  GroupKey key_;  // Kept so that a lookup allocates nothing.
  // What a pass has been told last.
  std::uint64_t current_pass_ = 0;
  std::weak_ptr<WGPUComputePipelineImpl> current_;
  std::vector<Range> current_ranges_;
};

}  // namespace lanewise::detail::webgpu
