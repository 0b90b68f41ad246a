#include "backends/device_files.hpp"

#include <filesystem>
#include <fstream>

namespace lanewise::detail {

const DeviceFiles& DeviceFiles::own() {
  static const DeviceFiles files("");
  return files;
}

DeviceFiles::DeviceFiles([[maybe_unused]] const std::string& root) {
#ifdef __linux__
  std::error_code ignored;
  const auto has = [&](const char* path) { return std::filesystem::exists(root + path, ignored); };
  nvidia = has("/dev/nvidiactl");
  amd = has("/dev/kfd");
  may_have_gpu = nvidia || has("/dev/dri") || has("/dev/dxg") || has("/dev/mali0");
  // A container's `/sys` lists the host's GPUs, and its `/dev` only those that it was given.
  for (const auto& entry : std::filesystem::directory_iterator(root + "/dev/dri", ignored)) {
    const std::string name = entry.path().filename();
    if (!name.starts_with("renderD")) continue;
    std::string vendor;
    std::ifstream(root + "/sys/class/drm/" + name + "/device/vendor") >> vendor;
    const bool is_amd_or_intel = vendor == "0x1002" || vendor == "0x8086";
    other_gpu = other_gpu || is_amd_or_intel || (vendor == "0x10de" && !nvidia);
  }
#endif
}

}  // namespace lanewise::detail
