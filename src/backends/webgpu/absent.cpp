// Stands in for the WebGPU backend in a build that lacks wgpu-native's headers.
#include "backends/device_files.hpp"
#include "backends/webgpu/webgpu.hpp"

namespace lanewise::detail {

std::vector<Candidate> discover_webgpu() {
  return {{{.name = "webgpu",
            .description = "WebGPU",
            .reason = "Lanewise was built without the headers of wgpu-native.",
            .fix = "build with ./dev, or add the folder where wgpu-native 29 is installed to "
                   "CMAKE_PREFIX_PATH.",
            .is_gpu = DeviceFiles::own().other_gpu}}};
}

}  // namespace lanewise::detail
