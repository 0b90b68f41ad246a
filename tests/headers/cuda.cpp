// Compiles only if the declarations for CUDA's driver and NVRTC agree with NVIDIA's headers.
#include <cuda.h>
#include <nvrtc.h>

#include "backends/cuda/compiler.hpp"
#include "headers/same_abi.hpp"

namespace lanewise::detail::cuda {

#define CHECK_DRIVER(member, symbol, parameters) \
  static_assert(same_abi<decltype(Driver::member), decltype(&::symbol)>);
#define CHECK_COMPILER(member, symbol, parameters) \
  static_assert(same_abi<decltype(Compiler::member), decltype(&::symbol)>);
LANEWISE_DRIVER_FUNCTIONS(CHECK_DRIVER)
LANEWISE_COMPILER_FUNCTIONS(CHECK_COMPILER)

static_assert(success == CUDA_SUCCESS && success == NVRTC_SUCCESS);
static_assert(out_of_memory == CUDA_ERROR_OUT_OF_MEMORY);
static_assert(not_ready == CUDA_ERROR_NOT_READY);
static_assert(stream_non_blocking == CU_STREAM_NON_BLOCKING);
static_assert(event_disable_timing == CU_EVENT_DISABLE_TIMING);
static_assert(host_alloc_portable_and_mapped ==
              (CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP));
static_assert(capture_mode_relaxed == CU_STREAM_CAPTURE_MODE_RELAXED);
static_assert(function_max_dynamic_shared == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
static_assert(+threads_per_block == +CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
static_assert(+multiprocessors == +CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
static_assert(+capability_major == +CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
static_assert(+capability_minor == +CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
static_assert(+shared_per_block_opt_in == +CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);

}  // namespace lanewise::detail::cuda
