// A run-time compiler with NVRTC's interface. It needs no GPU.
#pragma once

#include <string>
#include <vector>

#include "backends/cuda/driver.hpp"

namespace lanewise::detail::cuda {

// clang-format off
#define LANEWISE_COMPILER_FUNCTIONS(X)                                                             \
  X(version, nvrtcVersion, (int*, int*))                                                           \
  X(create, nvrtcCreateProgram, (Handle*, const char*, const char*, int, const char* const*,       \
                                 const char* const*))                                              \
  X(destroy, nvrtcDestroyProgram, (Handle*))                                                       \
  X(run, nvrtcCompileProgram, (Handle, int, const char* const*))                                   \
  X(log_size, nvrtcGetProgramLogSize, (Handle, std::size_t*))                                      \
  X(log, nvrtcGetProgramLog, (Handle, char*))                                                      \
  X(binary_size, nvrtcGetCUBINSize, (Handle, std::size_t*))                                        \
  X(binary, nvrtcGetCUBIN, (Handle, char*))
// clang-format on

struct Compiler {
// NOLINTNEXTLINE(bugprone-macro-parentheses): the arguments are parts of a declaration.
#define LANEWISE_COMPILER_MEMBER(member, symbol, parameters) Status(*member) parameters = nullptr;
  LANEWISE_COMPILER_FUNCTIONS(LANEWISE_COMPILER_MEMBER)
#undef LANEWISE_COMPILER_MEMBER

  /// Why it could not be loaded, or "".
  std::string error;
  int major = 0;
  int minor = 0;

  /// Machine code for the GPU, so that a driver older than the compiler can load it. Throws
  /// `CompileError` with the compiler's log.
  std::string compile(const std::string& source, const std::vector<std::string>& options) const;
};

/// The newest NVRTC whose major version is at most `newest_major`.
Compiler load_nvrtc(int newest_major = 13);

/// The options for generated kernels, on a GPU of a compute capability such as 90.
std::vector<std::string> nvrtc_options(const Compiler& compiler, int capability);
/// The options for a user's CUDA C++, which keeps NVRTC's defaults.
std::vector<std::string> nvrtc_foreign_options(int capability);

/// Where a library of the CUDA toolkit may be, the newest version first.
std::vector<std::string> toolkit_paths(const char* name, int newest_major, int oldest_major);

}  // namespace lanewise::detail::cuda
