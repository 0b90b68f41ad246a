// A stand-in for NVRTC and cuBLASLt, of a version that no machine has. Its "code" names what was
// asked for. PRETEND_CUBLAS_FAILS names a call that fails, and PRETEND_CUBLAS_STATUS says how.
#include <dlfcn.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <string>

#include "backends/cuda/cublas.hpp"

using namespace lanewise::detail::cuda;

namespace {

constexpr int architectures[] = {75, 80, 90};
constexpr Status builtins_failure = 7;

std::string& target_of(Handle program) { return *static_cast<std::string*>(program); }

Status tell_size(std::size_t* size) {
  *size = 64;
  return success;
}

Status tell(char* text, const std::string& words) {
  std::strncpy(text, words.c_str(), 63);
  return success;
}

bool fails(const std::string& call) {
  const char* chosen = std::getenv("PRETEND_CUBLAS_FAILS");
  return chosen != nullptr && call == chosen;
}

Status status_of(const char* call) {
  return fails(call) ? std::atoi(std::getenv("PRETEND_CUBLAS_STATUS")) : success;
}

Status make(Handle* handle, const char* call) {
  static int object = 0;
  *handle = &object;
  return status_of(call);
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming,readability-named-parameter): NVIDIA's names.
extern "C" {
Status nvrtcVersion(int* major, int* minor) {
  *major = 40;
  *minor = 1;
  return success;
}
Status nvrtcGetNumSupportedArchs(int* count) {
  *count = std::size(architectures);
  return success;
}
Status nvrtcGetSupportedArchs(int* list) {
  std::ranges::copy(architectures, list);
  return success;
}
Status nvrtcCreateProgram(Handle* program, const char*, const char*, int, const char* const*,
                          const char* const*) {
  *program = new std::string;
  return success;
}
Status nvrtcDestroyProgram(Handle* program) {
  delete &target_of(*program);
  return success;
}
Status nvrtcCompileProgram(Handle program, int, const char* const* options) {
  target_of(program) = std::strchr(options[0], '=') + 1;
  return dlopen("libnvrtc-builtins.so.40.1", RTLD_LAZY) != nullptr ? success : builtins_failure;
}
Status nvrtcGetProgramLogSize(Handle, std::size_t* size) { return tell_size(size); }
Status nvrtcGetProgramLog(Handle, char* text) { return tell(text, "failed to open the builtins"); }
Status nvrtcGetCUBINSize(Handle, std::size_t* size) { return tell_size(size); }
Status nvrtcGetCUBIN(Handle program, char* text) {
  return tell(text, "cubin " + target_of(program));
}
Status nvrtcGetPTXSize(Handle, std::size_t* size) { return tell_size(size); }
Status nvrtcGetPTX(Handle program, char* text) { return tell(text, "ptx " + target_of(program)); }

Status cublasLtCreate(Handle* handle) { return make(handle, "start"); }
Status cublasLtMatmulDescCreate(Handle* handle, int, int) { return make(handle, "describe"); }
Status cublasLtMatrixLayoutCreate(Handle* handle, int, std::uint64_t, std::uint64_t, std::int64_t) {
  return make(handle, "lay out");
}
Status cublasLtMatmulPreferenceCreate(Handle* handle) { return make(handle, "prefer"); }
Status cublasLtMatmulDescDestroy(Handle) { return success; }
Status cublasLtMatrixLayoutDestroy(Handle) { return success; }
Status cublasLtMatmulPreferenceDestroy(Handle) { return success; }
Status cublasLtMatmulDescSetAttribute(Handle, int, const void*, std::size_t) { return success; }
Status cublasLtMatrixLayoutSetAttribute(Handle, int, const void*, std::size_t) { return success; }
Status cublasLtMatmulPreferenceSetAttribute(Handle, int, const void*, std::size_t) {
  return success;
}
Status cublasLtMatmulAlgoGetHeuristic(Handle, Handle, Handle, Handle, Handle, Handle, Handle, int,
                                      void*, int* found) {
  *found = fails("choose") ? 0 : 1;
  return status_of("choose");
}
Status cublasLtMatmul(Handle, Handle, const void*, const void*, Handle, const void*, Handle,
                      const void*, const void*, Handle, void*, Handle, const void*, void*,
                      std::size_t, Handle) {
  return status_of("multiply");
}
}
// NOLINTEND(readability-identifier-naming,readability-named-parameter)
