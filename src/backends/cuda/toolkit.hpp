// Where the libraries of NVIDIA's toolkit may be: installed with it, or in pip's wheels, which is
// how PyTorch and JAX bring them.
#pragma once

#include <string>
#include <vector>

#include "lanewise/core/export.hpp"

namespace lanewise::detail::cuda {

struct ToolkitLibrary {
  const char* name;   // As in "libnvrtc.so".
  const char* wheel;  // Its folder in `site-packages/nvidia`, before CUDA 13.
  int oldest_major;
  int lag = 0;  // How far its own major version is behind the toolkit's.
};

inline constexpr ToolkitLibrary nvrtc_library = {"nvrtc", "cuda_nvrtc", 11};
inline constexpr ToolkitLibrary cufft_library = {"cufft", "cufft", 12, 1};
inline constexpr ToolkitLibrary cublas_library = {"cublasLt", "cublas", 12};
inline constexpr ToolkitLibrary cusolver_library = {"cusolver", "cusolver", 12, 1};

/// Sonames and paths, the newest version first.
std::vector<std::string> toolkit_paths(const ToolkitLibrary& library, int newest_major);

/// What goes with an NVRTC, as far as it is installed.
struct ToolkitFiles {
  std::vector<std::string> include;
  std::string nvcc;
};
ToolkitFiles find_toolkit_files(const std::string& nvrtc_path, int major);

/// A file's real path, size and time, which tell one release of a compiler from another.
std::string stamp_of(const std::string& path);

/// Tells where Python imports packages from. Call it before devices are listed.
LANEWISE_EXPORT void set_package_folders(std::vector<std::string> folders);

}  // namespace lanewise::detail::cuda
