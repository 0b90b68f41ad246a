#include "backends/webgpu/adapter.hpp"

#include <algorithm>
#include <bit>
#include <sstream>

#include "core/process.hpp"
#include "core/report.hpp"

namespace lanewise::detail::webgpu {
namespace {

struct Feature {
  const char* name;
  int id;
};

/// Those that share a name are turned off together.
constexpr Feature optional_features[] = {
    {"push_constants", WGPUNativeFeature_Immediates},
    {"int64", WGPUNativeFeature_ShaderInt64},
    {"int64", WGPUNativeFeature_ShaderInt64AtomicMinMax},
    {"int64", WGPUNativeFeature_ShaderInt64AtomicAllOps},
    {"float64", WGPUNativeFeature_ShaderF64},
    {"float16", WGPUFeatureName_ShaderF16},
    {"subgroups", WGPUNativeFeature_Subgroup},
    {"subgroups", WGPUNativeFeature_SubgroupBarrier},
    {"timestamps", WGPUFeatureName_TimestampQuery},
    {"texture_formats", WGPUNativeFeature_TextureAdapterSpecificFormatFeatures},
    {"texture_formats", WGPUNativeFeature_TextureFormat16bitNorm},
    {"texture_formats", WGPUFeatureName_BGRA8UnormStorage},
    {"texture_formats", WGPUFeatureName_Float32Filterable},
    {"shader_extensions", WGPUNativeFeature_ShaderFloat32Atomic},
    {"shader_extensions", WGPUNativeFeature_TextureAtomic},
    {"shader_extensions", WGPUNativeFeature_MemoryDecorationCoherent},
    {"shader_extensions", WGPUNativeFeature_MemoryDecorationVolatile},
};

/// Without it, a group has the least that Vulkan promises.
constexpr std::string_view large_groups = "large_groups";

/// The features to do without, so that one adapter can stand in for a lesser one.
std::vector<std::string> disabled_features() {
  std::vector<std::string> names;
  std::istringstream list(environment("LANEWISE_WEBGPU_DISABLE"));
  for (std::string name; std::getline(list, name, ',');) {
    if (name != large_groups && std::ranges::none_of(optional_features, [&](Feature feature) {
          return name == feature.name;
        })) {
      throw ValueError(
          fmt::format("LANEWISE_WEBGPU_DISABLE names the unknown feature \"{}\".", name),
          "list some of push_constants,int64,float64,float16,subgroups,timestamps,"
          "texture_formats,shader_extensions,large_groups.");
    }
    names.push_back(name);
  }
  return names;
}

const char* name_of(WGPUBackendType backend) {
  return backend == WGPUBackendType_Vulkan  ? "Vulkan"
         : backend == WGPUBackendType_Metal ? "Metal"
                                            : "Direct3D 12";
}

/// The C API does not give the range of subgroup sizes. These are each vendor's, or else WebGPU's.
std::pair<int, int> subgroup_range(const WGPUAdapterInfo& about) {
  // Mesa's number is that of lavapipe, and also of its drivers for GPUs that have none, as Apple's.
  if (about.vendorID == 0x10005 && about.adapterType == WGPUAdapterType_CPU) return {4, 16};
  switch (about.vendorID) {
    case 0x10de: return {32, 32};  // NVIDIA
    case 0x1002: return {32, 64};  // AMD
    case 0x8086: return {8, 32};   // Intel
    default: return {4, 128};
  }
}

void read_features(Adapter& adapter, const std::vector<std::string>& disabled) {
  for (const Feature feature : optional_features) {
    const auto id = static_cast<WGPUFeatureName>(feature.id);
    if (std::ranges::count(disabled, feature.name) == 0 &&
        api().AdapterHasFeature(adapter.handle, id) != 0) {
      adapter.requested.push_back(id);
    }
  }
  api().AdapterGetLimits(adapter.handle, &adapter.limits);
  if (!adapter.has(WGPUNativeFeature_Immediates)) adapter.limits.maxImmediateSize = 0;
  if (std::ranges::count(disabled, large_groups) != 0) {
    WGPULimits& limits = adapter.limits;
    limits.maxComputeInvocationsPerWorkgroup = 128;
    limits.maxComputeWorkgroupSizeX = limits.maxComputeWorkgroupSizeY = 128;
    limits.maxComputeWorkgroupStorageSize = 16 << 10;
  }

  adapter.timestamps = adapter.has(WGPUFeatureName_TimestampQuery);
  adapter.features = {.int64 = adapter.has(WGPUNativeFeature_ShaderInt64),
                      .float64 = adapter.has(WGPUNativeFeature_ShaderInt64) &&
                                 adapter.has(WGPUNativeFeature_ShaderF64),
                      .subgroups = adapter.has(WGPUNativeFeature_Subgroup),
                      .push_constant_bytes = static_cast<int>(adapter.limits.maxImmediateSize),
                      .emulated = adapter.type == WGPUAdapterType_CPU};
}

std::uint32_t group_lanes(const WGPULimits& limits) {
  return std::min(limits.maxComputeInvocationsPerWorkgroup, limits.maxComputeWorkgroupSizeX);
}

Target target_for(const Adapter& adapter, const WGPUAdapterInfo& about) {
  const auto [fewest, most] = subgroup_range(about);
  const std::int64_t groups = adapter.limits.maxComputeWorkgroupsPerDimension;
  // Metal may write a whole vector to store one component of it, which would race.
  return {.placement = Placement::hardware,
          .vector_bytes = about.backendType == WGPUBackendType_Metal ? 0 : 16,
          .default_group_lanes =
              static_cast<int>(std::bit_floor(std::min(group_lanes(adapter.limits), 256U))),
          .large_group_lanes =
              static_cast<int>(std::bit_floor(std::min(group_lanes(adapter.limits), 512U))),
          .min_subgroup_size = fewest,
          .max_subgroup_size = most,
          .max_grid = {groups, groups, groups},
          .resident_groups = adapter.features.emulated ? 64 : 1024,
          .fast_transcendentals = true,
          .flushes_subnormals = true,
          .float_atomics = adapter.has(WGPUNativeFeature_ShaderFloat32Atomic) ? FloatAtomics::single
                                                                              : FloatAtomics::none,
          .binds_allocations = true,
          .cuts_loops = adapter.features.emulated,
          .has_subgroups = adapter.features.subgroups,
          .hot_operations = adapter.features.emulated ? 2e9 : 2e10};
}

DeviceInfo info_for(const Adapter& adapter, const WGPUAdapterInfo& about) {
  const WGPULimits& limits = adapter.limits;
  // An allocation is bound whole, and addressed in 32 bits.
  const std::uint64_t largest = std::min(
      {limits.maxBufferSize, limits.maxStorageBufferBindingSize, std::uint64_t{0xffffffff}});
  DeviceInfo info{
      .name = "",
      .description = fmt::format("{} ({})", text_of(about.device), name_of(about.backendType)),
      .available = true,
      .is_gpu = !adapter.features.emulated,
      .limits = {
          .buffer_bytes = largest / 256 * 256,
          .shared_bytes = limits.maxComputeWorkgroupStorageSize,
          .local_bytes = 8 << 10,  // What WGSL promises for a function's variables.
          .group_lanes = static_cast<int>(group_lanes(limits)),
          .subgroup_size = adapter.features.subgroups ? adapter.target.max_subgroup_size : 0}};
  if (!adapter.features.int64) info.missing_types = {int64, uint64};
  if (!adapter.features.float64)
    info.missing_types.insert(info.missing_types.end(), {float64, complex128});
  return info;
}

Adapter describe(WGPUAdapter handle, const std::vector<std::string>& disabled) {
  WGPUAdapterInfo about{};
  api().AdapterGetInfo(handle, &about);
  Adapter adapter;
  adapter.handle = handle;
  adapter.type = about.adapterType;
  read_features(adapter, disabled);
  adapter.target = target_for(adapter, about);
  adapter.info = info_for(adapter, about);
  api().AdapterInfoFreeMembers(about);
  return adapter;
}

WGPUInstance create_instance() {
  WGPUInstanceExtras extras{};
  extras.chain.sType = native_type(WGPUSType_InstanceExtras);
  extras.backends = WGPUInstanceBackend_Primary;  // OpenGL would need a display, and adds no GPU.
  WGPUInstanceDescriptor descriptor{};
  descriptor.nextInChain = &extras.chain;
  return api().CreateInstance(&descriptor);
}

}  // namespace

bool Adapter::has(int feature) const {
  return std::ranges::count(requested, static_cast<WGPUFeatureName>(feature)) != 0;
}

std::vector<Adapter> find_adapters() {
  const std::vector<std::string> disabled = disabled_features();
  static const WGPUInstance instance = create_instance();
  if (instance == nullptr) return {};
  std::vector<WGPUAdapter> handles(api().InstanceEnumerateAdapters(instance, nullptr, nullptr));
  if (!handles.empty()) api().InstanceEnumerateAdapters(instance, nullptr, handles.data());

  std::vector<Adapter> adapters;
  for (WGPUAdapter handle : handles) adapters.push_back(describe(handle, disabled));
  std::ranges::stable_sort(adapters, {}, [](const Adapter& adapter) {
    return std::pair(adapter.features.emulated, adapter.type);
  });
  for (std::size_t k = 0; k < adapters.size(); ++k)
    adapters[k].info.name = fmt::format("webgpu:{}", k);
  return adapters;
}

}  // namespace lanewise::detail::webgpu
