// A run-time compiler with NVRTC's interface. It needs no GPU.
#pragma once

#include <span>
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
  X(binary, nvrtcGetCUBIN, (Handle, char*))                                                        \
  X(ptx_size, nvrtcGetPTXSize, (Handle, std::size_t*))                                             \
  X(ptx, nvrtcGetPTX, (Handle, char*))                                                             \
  X(architecture_count, nvrtcGetNumSupportedArchs, (int*))                                         \
  X(list_architectures, nvrtcGetSupportedArchs, (int*))
// clang-format on

/// A header that is in memory. It hides any file of its name.
struct Header {
  const char* name;
  const char* text;
};

struct Compiler {
// NOLINTNEXTLINE(bugprone-macro-parentheses): the arguments are parts of a declaration.
#define LANEWISE_COMPILER_MEMBER(member, symbol, parameters) Status(*member) parameters = nullptr;
  LANEWISE_COMPILER_FUNCTIONS(LANEWISE_COMPILER_MEMBER)
#undef LANEWISE_COMPILER_MEMBER

  /// Why it could not be loaded, or "".
  std::string error;
  int major = 0;
  int minor = 0;
  /// The compute capabilities that NVRTC knows, such as 90.
  std::vector<int> architectures;
  /// An option that only saves time, and that some versions refuse. They get the others.
  std::string dispensable_option;
  /// The name that it is given for the source. Quoted includes are looked for beside it.
  const char* source_name = "kernel.cu";

  /// The newest of `architectures` whose code can serve a GPU, or 0.
  int architecture_for(int capability) const;

  /// Machine code, which a driver older than the compiler can load too; or PTX, if the options name
  /// a virtual architecture. Throws `CompileError` with the compiler's log.
  std::string compile(const std::string& source, const std::vector<std::string>& options,
                      std::span<const Header> headers = {}) const;
  /// The file that it was loaded from.
  std::string path() const;
};

/// The newest NVRTC whose major version is at most `newest_major`.
Compiler load_nvrtc(int newest_major = 13);

/// The options for generated kernels, on a GPU of a compute capability such as 90. One that is
/// newer than the compiler gets PTX, which its driver finishes.
std::vector<std::string> nvrtc_options(const Compiler& compiler, int capability);
/// Whether those options allow the instructions that only Hopper has.
bool builds_for_hopper(const Compiler& compiler, int capability);

}  // namespace lanewise::detail::cuda
