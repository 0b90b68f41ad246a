// What a device is and what it can do.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "lanewise/core/dtype.hpp"

LANEWISE_EXPORT_BEGIN
namespace lanewise {

/// The largest sizes that a device allows.
struct DeviceLimits {
  std::uint64_t memory_bytes = 0;  ///< All of the device's memory, or 0 if it does not say.
  std::uint64_t buffer_bytes = 0;  ///< The largest allocation.
  std::int64_t shared_bytes = 0;   ///< The `Shared` arrays of one kernel together.
  std::int64_t local_bytes = 0;    ///< The `Local` arrays of one kernel together.
  int group_lanes = 0;             ///< The lanes in a group.
  int subgroup_size = 0;           ///< The lanes in a subgroup, at most; 0 if there are none.
};

/// What a device is, or why it is not available.
struct DeviceInfo {
  std::string name;         ///< What `Device` takes, such as "cuda:0".
  std::string description;  ///< The hardware, such as "NVIDIA H100".
  bool available = false;
  std::string reason = {};  ///< Why it is not available.
  std::string fix = {};     ///< How to make it available.
  bool is_gpu = false;      ///< False for the host's processor, and for a GPU emulated on it.
  DeviceLimits limits = {};
  std::vector<DType> missing_types = {};  ///< Kernels that use these throw `Unsupported`.
};

}  // namespace lanewise
LANEWISE_EXPORT_END
