// HIP and hiprtc behind the function tables of the CUDA backend.
#pragma once

#include "backends/cuda/compiler.hpp"

// clang-format off
// The members of `cuda::Driver` whose HIP function takes the same parameters.
#define LANEWISE_HIP_FUNCTIONS(X)                                                                  \
  X(init, hipInit) X(driver_version, hipDriverGetVersion) X(device_count, hipGetDeviceCount)       \
  X(device_get, hipDeviceGet) X(device_name, hipDeviceGetName) X(device_memory, hipDeviceTotalMem) \
  X(device_attribute, hipDeviceGetAttribute) X(allocate, hipMalloc) X(free, hipFree)               \
  X(allocate_host, hipHostMalloc) X(free_host, hipHostFree) X(set_bytes, hipMemsetD8Async)         \
  X(stream_create, hipStreamCreateWithFlags) X(stream_destroy, hipStreamDestroy)                   \
  X(stream_synchronize, hipStreamSynchronize) X(stream_wait, hipStreamWaitEvent)                   \
  X(event_create, hipEventCreateWithFlags) X(event_destroy, hipEventDestroy)                       \
  X(event_record, hipEventRecord) X(event_query, hipEventQuery)                                    \
  X(event_synchronize, hipEventSynchronize) X(event_elapsed, hipEventElapsedTime)                  \
  X(module_load, hipModuleLoadData) X(module_unload, hipModuleUnload)                              \
  X(module_function, hipModuleGetFunction) X(launch, hipModuleLaunchKernel)                        \
  X(module_variable, hipModuleGetGlobal) X(function_get, hipFuncGetAttribute)                      \
  X(capture_begin, hipStreamBeginCapture) X(capture_end, hipStreamEndCapture)                      \
  X(graph_instantiate, hipGraphInstantiateWithFlags) X(graph_destroy, hipGraphDestroy)             \
  X(graph_launch, hipGraphLaunch) X(graph_exec_destroy, hipGraphExecDestroy)

// The members of `hip::Extras`, from which the rest of `cuda::Driver` is made.
#define LANEWISE_HIP_EXTRAS(X)                                                                     \
  X(error_name, hipGetErrorName) X(device_current, hipGetDevice) X(device_select, hipSetDevice)    \
  X(copy, hipMemcpyAsync)

#define LANEWISE_HIPRTC_FUNCTIONS(X)                                                               \
  X(version, hiprtcVersion) X(create, hiprtcCreateProgram) X(destroy, hiprtcDestroyProgram)        \
  X(run, hiprtcCompileProgram) X(log_size, hiprtcGetProgramLogSize) X(log, hiprtcGetProgramLog)    \
  X(binary_size, hiprtcGetCodeSize) X(binary, hiprtcGetCode)
// clang-format on

namespace lanewise::detail::hip {

struct Extras {
  const char* (*error_name)(cuda::Status) = nullptr;
  cuda::Status (*device_current)(int*) = nullptr;
  cuda::Status (*device_select)(int) = nullptr;
  cuda::Status (*copy)(cuda::Address, cuda::Address, std::size_t, int, cuda::Handle) = nullptr;
  cuda::Status (*properties)(void*, int) = nullptr;
};

/// `hipMemcpyDefault`: the addresses tell the direction.
inline constexpr int copy_any_direction = 4;

/// Values of `hipDeviceAttribute_t`.
enum Attribute : std::uint8_t {
  threads_per_block = 56,
  multiprocessors = 63,
  shared_per_block = 74,
  wavefront_size = 87,
};

const cuda::Driver& driver();

/// A device's architecture and features, such as "gfx90a:sramecc+:xnack-", or "".
std::string architecture_of(int device);

cuda::Compiler load_hiprtc();
std::vector<std::string> hiprtc_options(const std::string& architecture);

}  // namespace lanewise::detail::hip
