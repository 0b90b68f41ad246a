// The GPUs that the operating system shows, whether or not a library can reach them.
#pragma once

#include <string>

namespace lanewise::detail {

struct DeviceFiles {
  /// This machine's, as they were at the first call.
  static const DeviceFiles& own();
  /// Looks at `/dev` and `/sys` below `root`, which is "" for the real ones.
  explicit DeviceFiles(const std::string& root);

  bool nvidia = false;  // NVIDIA's own driver is running.
  bool amd = false;     // So is the one that ROCm needs.
  /// A GPU that NVIDIA's own driver does not run. Virtual and management displays do not count.
  bool other_gpu = false;
  /// False only if no Vulkan driver could find any hardware.
  bool may_have_gpu = true;
};

}  // namespace lanewise::detail
