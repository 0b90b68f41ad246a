// Where the libraries of NVIDIA's toolkit may be: installed with it, or in pip's wheels, which is
// how PyTorch and JAX bring them.
#pragma once

#include <string>
#include <vector>

namespace lanewise::detail::cuda {

struct ToolkitLibrary {
  const char* name;   // As in "libnvrtc.so".
  const char* wheel;  // Its folder in `site-packages/nvidia`, before CUDA 13.
  int oldest_major;
};

inline constexpr ToolkitLibrary nvrtc_library = {"nvrtc", "cuda_nvrtc", 11};
inline constexpr ToolkitLibrary cublas_library = {"cublasLt", "cublas", 12};

/// Sonames and paths, the newest version first.
std::vector<std::string> toolkit_paths(const ToolkitLibrary& library, int newest_major);

/// Tells where Python imports packages from. Call it before devices are listed.
void set_package_folders(std::vector<std::string> folders);

}  // namespace lanewise::detail::cuda
