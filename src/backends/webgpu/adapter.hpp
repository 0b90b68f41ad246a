// The adapters that wgpu-native finds, and what each can do.
#pragma once

#include <vector>

#include "backends/webgpu/api.hpp"
#include "codegen/wgsl/signature.hpp"
#include "lanewise/core/device_info.hpp"
#include "passes/target.hpp"

namespace lanewise::detail::webgpu {

struct Adapter {
  WGPUAdapter handle = nullptr;  // Never released.
  WGPUAdapterType type = WGPUAdapterType_Unknown;
  DeviceInfo info;
  Target target;
  wgsl::Features features;
  WGPULimits limits = {};
  bool timestamps = false;
  std::vector<WGPUFeatureName> requested;  // The optional features to open it with.

  bool has(int feature) const;
};

/// Discrete GPUs come first, and software adapters last.
std::vector<Adapter> find_adapters();

}  // namespace lanewise::detail::webgpu
