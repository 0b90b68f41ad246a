// Compiles only if the declarations for HIP and hiprtc agree with AMD's headers.
#define __HIP_PLATFORM_AMD__
#define __HIP_DISABLE_CPP_FUNCTIONS__
#include <hip/hip_runtime_api.h>
#include <hip/hiprtc.h>

#include "backends/hip/functions.hpp"
#include "headers/same_abi.hpp"

namespace lanewise::detail::hip {

#define CHECK(table, member, symbol) \
  static_assert(same_abi<decltype(table::member), decltype(&::symbol)>);
#define CHECK_DRIVER(member, symbol) CHECK(cuda::Driver, member, symbol)
#define CHECK_EXTRA(member, symbol) CHECK(Extras, member, symbol)
#define CHECK_COMPILER(member, symbol) CHECK(cuda::Compiler, member, symbol)
LANEWISE_HIP_FUNCTIONS(CHECK_DRIVER)
LANEWISE_HIP_EXTRAS(CHECK_EXTRA)
LANEWISE_HIPRTC_FUNCTIONS(CHECK_COMPILER)
CHECK_EXTRA(properties, hipGetDeviceProperties)

static_assert(cuda::success == hipSuccess && cuda::success == HIPRTC_SUCCESS);
static_assert(cuda::out_of_memory == hipErrorOutOfMemory);
static_assert(cuda::not_ready == hipErrorNotReady);
static_assert(cuda::stream_non_blocking == hipStreamNonBlocking);
static_assert(cuda::event_disable_timing == hipEventDisableTiming);
static_assert(cuda::host_alloc_portable_and_mapped ==
              (hipHostMallocPortable | hipHostMallocMapped));
static_assert(cuda::capture_mode_relaxed == hipStreamCaptureModeRelaxed);
static_assert(cuda::function_max_threads == HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
static_assert(cuda::function_static_shared == HIP_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
static_assert(copy_any_direction == hipMemcpyDefault);
static_assert(+threads_per_block == +hipDeviceAttributeMaxThreadsPerBlock);
static_assert(+multiprocessors == +hipDeviceAttributeMultiprocessorCount);
static_assert(+shared_per_block == +hipDeviceAttributeMaxSharedMemoryPerBlock);
static_assert(+wavefront_size == +hipDeviceAttributeWarpSize);
static_assert(offsetof(hipDeviceProp_t, name) == 0 && sizeof(hipDeviceProp_t::name) == 256);

}  // namespace lanewise::detail::hip
