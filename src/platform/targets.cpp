#include "platform/targets.hpp"

#include "backends/cpu/levels.hpp"
#include "backends/cuda/architectures.hpp"
#include "core/report.hpp"

namespace lanewise::detail {

DeviceState& open_target(const std::string& name) {
  return DryRun::open(name, [&] {
    if (name.starts_with("cuda:")) return cuda::cross_compiler(name);
    if (name.starts_with("cpu:")) return cpu::cross_compiler(name);
    throw ValueError(fmt::format("there is no target \"{}\".", name),
                     "name one such as \"cuda:sm_90\" or \"cpu:x86-64-v3\". Other devices compile "
                     "the file's kernels when they first launch them.");
  });
}

}  // namespace lanewise::detail
