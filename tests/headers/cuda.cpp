// Compiles only if the declarations for the driver, NVRTC and cuBLASLt agree with NVIDIA's.
#include <cublasLt.h>
#include <cuda.h>
#include <cufftXt.h>
#include <nvrtc.h>

#include "backends/cuda/compiler.hpp"
#include "backends/cuda/cublas.hpp"
#include "backends/cuda/cufft.hpp"
#include "backends/cuda/loops.hpp"
#include "headers/same_abi.hpp"

namespace lanewise::detail::cuda {

#define CHECK_DRIVER(member, symbol, parameters) \
  static_assert(same_abi<decltype(Driver::member), decltype(&::symbol)>);
#define CHECK_COMPILER(member, symbol, parameters) \
  static_assert(same_abi<decltype(Compiler::member), decltype(&::symbol)>);
LANEWISE_DRIVER_FUNCTIONS(CHECK_DRIVER)
LANEWISE_COMPILER_FUNCTIONS(CHECK_COMPILER)
// CUDA 13's header has only a later form of `capture_info`, which the driver still exports.
CHECK_DRIVER(capture_mode_exchange, cuThreadExchangeStreamCaptureMode, ())
CHECK_DRIVER(object_create, cuUserObjectCreate, ())
CHECK_DRIVER(graph_retain_object, cuGraphRetainUserObject, ())
CHECK_DRIVER(device_synchronize, cuCtxSynchronize, ())
CHECK_DRIVER(encode_tile_map, cuTensorMapEncodeTiled, ())
CHECK_DRIVER(pointer_attribute, cuPointerGetAttribute, ())
// The same goes for `graph_add_node` and `capture_follow`.
CHECK_DRIVER(condition_create, cuGraphConditionalHandleCreate, ())
CHECK_DRIVER(capture_into, cuStreamBeginCaptureToGraph, ())
static_assert(sizeof(LoopNode) == sizeof(CUgraphNodeParams));
static_assert(offsetof(LoopNode, condition) == offsetof(CUgraphNodeParams, conditional.handle));
static_assert(offsetof(LoopNode, bodies) == offsetof(CUgraphNodeParams, conditional.phGraph_out));
static_assert(offsetof(LoopNode, context) == offsetof(CUgraphNodeParams, conditional.ctx));
static_assert(LoopNode().type == CU_GRAPH_NODE_TYPE_CONDITIONAL);
static_assert(LoopNode().kind == CU_GRAPH_COND_TYPE_WHILE);
static_assert(capture_status_none == CU_STREAM_CAPTURE_STATUS_NONE);
static_assert(object_no_destructor_sync == CU_USER_OBJECT_NO_DESTRUCTOR_SYNC);
static_assert(graph_object_move == CU_GRAPH_USER_OBJECT_MOVE);

static_assert(success == CUDA_SUCCESS && success == NVRTC_SUCCESS);
static_assert(out_of_memory == CUDA_ERROR_OUT_OF_MEMORY);
static_assert(stub_library == CUDA_ERROR_STUB_LIBRARY && no_device == CUDA_ERROR_NO_DEVICE);
static_assert(not_ready == CUDA_ERROR_NOT_READY);
static_assert(stream_non_blocking == CU_STREAM_NON_BLOCKING);
static_assert(event_disable_timing == CU_EVENT_DISABLE_TIMING);
static_assert(host_alloc_portable_and_mapped ==
              (CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP));
static_assert(capture_mode_relaxed == CU_STREAM_CAPTURE_MODE_RELAXED);
static_assert(function_max_threads == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
static_assert(function_static_shared == CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
static_assert(function_max_dynamic_shared == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
static_assert(+threads_per_block == +CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
static_assert(+multiprocessors == +CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
static_assert(+capability_major == +CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
static_assert(+capability_minor == +CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
static_assert(+shared_per_block_opt_in == +CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);

#define CHECK_CUFFT(member, symbol, parameters) \
  static_assert(same_abi<decltype(ft::Functions::member), decltype(&::symbol)>);
LANEWISE_CUFFT_FUNCTIONS(CHECK_CUFFT)

static_assert(success == CUFFT_SUCCESS && ft::alloc_failed == CUFFT_ALLOC_FAILED);
static_assert(ft::forward == CUFFT_FORWARD && ft::inverse == CUFFT_INVERSE);
static_assert(+ft::c2c == +CUFFT_C2C && +ft::r2c == +CUFFT_R2C && +ft::c2r == +CUFFT_C2R);
static_assert(+ft::z2z == +CUFFT_Z2Z && +ft::d2z == +CUFFT_D2Z && +ft::z2d == +CUFFT_Z2D);

#define CHECK_CUBLAS(member, symbol, parameters) \
  static_assert(same_abi<decltype(lt::Functions::member), decltype(&::symbol)>);
LANEWISE_CUBLAS_FUNCTIONS(CHECK_CUBLAS)

static_assert(success == CUBLAS_STATUS_SUCCESS && CUBLAS_OP_N == 0 && CUBLAS_OP_T == 1);
static_assert(+lt::alloc_failed == +CUBLAS_STATUS_ALLOC_FAILED);
static_assert(+lt::arch_mismatch == +CUBLAS_STATUS_ARCH_MISMATCH);
static_assert(+lt::not_supported == +CUBLAS_STATUS_NOT_SUPPORTED);
static_assert(+lt::real_16f == +CUDA_R_16F && +lt::real_16bf == +CUDA_R_16BF);
static_assert(+lt::real_32f == +CUDA_R_32F && +lt::real_64f == +CUDA_R_64F);
static_assert(+lt::compute_32f == +CUBLAS_COMPUTE_32F && +lt::compute_64f == +CUBLAS_COMPUTE_64F);
static_assert(+lt::compute_tf32 == +CUBLAS_COMPUTE_32F_FAST_TF32);
static_assert(+lt::transpose_a == +CUBLASLT_MATMUL_DESC_TRANSA);
static_assert(+lt::transpose_b == +CUBLASLT_MATMUL_DESC_TRANSB);
static_assert(+lt::batch_count == +CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT);
static_assert(+lt::batch_stride == +CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET);
static_assert(+lt::workspace_bytes == +CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES);
static_assert(+lt::reduction_schemes == +CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK);
static_assert(+lt::alignment_a == +CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES);
static_assert(+lt::alignment_b == +CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES);
static_assert(+lt::alignment_c == +CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES);
static_assert(+lt::alignment_d == +CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES);
static_assert(lt::reduce_in_compute_type == CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE);
using Heuristic = cublasLtMatmulHeuristicResult_t;
static_assert(sizeof(lt::Heuristic) == sizeof(Heuristic));
static_assert(offsetof(lt::Heuristic, workspace_bytes) == offsetof(Heuristic, workspaceSize));
static_assert(offsetof(lt::Heuristic, state) == offsetof(Heuristic, state));

}  // namespace lanewise::detail::cuda
