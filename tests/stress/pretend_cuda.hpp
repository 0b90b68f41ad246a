// What a test can do in place of the kernels of the pretend libcuda.
#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <map>
#include <string>
#include <vector>

namespace lanewise::tests {

struct PretendModule {
  std::map<std::string, std::vector<std::byte>> variables;
  int allowed_shared_bytes = 48 << 10;
};

struct PretendLaunch {
  const PretendModule& module;
  std::array<unsigned, 3> grid, block;
  unsigned shared_bytes;
  void** values;
};

/// It is called at each launch, and gives what is to run: at once, or whenever its graph does.
using PretendKernel = std::function<std::function<void()>(const PretendLaunch&)>;

}  // namespace lanewise::tests
