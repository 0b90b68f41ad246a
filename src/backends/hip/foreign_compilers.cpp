#include "backends/hip/foreign_compilers.hpp"

#include <fmt/core.h>

#include "backends/cuda/stand_ins.hpp"
#include "backends/cuda/toolkit.hpp"

namespace lanewise::detail::hip {
namespace {

/// CUDA's built-in names that HIP lacks. CUDA C++ counts on warps of 32, so a wavefront of 64
/// serves as two. Its lanes run in step, so a mask only limits a vote.
constexpr const char* spellings = R"(#include <assert.h>
#include <stddef.h>
#ifndef __CUDACC__
#define __CUDACC__ 1
#endif
#define __grid_constant__
#ifndef __align__
#define __align__(n) __attribute__((aligned(n)))
#endif
namespace __lanewise {
__device__ inline unsigned ballot(unsigned mask, int vote) {
  return unsigned(__ballot(vote) >> (__lane_id() & 32)) & mask;
}
#define __LANEWISE_SHUFFLE(name) \
  template <class T> __device__ auto name(unsigned, T value, int lane, int width = 32) { \
    return __##name(value, lane, width); \
  }
__LANEWISE_SHUFFLE(shfl) __LANEWISE_SHUFFLE(shfl_up) __LANEWISE_SHUFFLE(shfl_down)
__LANEWISE_SHUFFLE(shfl_xor)
__device__ inline void syncwarp(unsigned = 0) {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
  __builtin_amdgcn_wave_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
}
template <class T> __device__ T load(const T* from) { return *from; }
template <class T, class U> __device__ void store(T* to, U value) { *to = value; }
}
#undef warpSize
#define warpSize 32
#define __shfl_sync __lanewise::shfl
#define __shfl_up_sync __lanewise::shfl_up
#define __shfl_down_sync __lanewise::shfl_down
#define __shfl_xor_sync __lanewise::shfl_xor
#define __shfl(...) __shfl_sync(~0u, __VA_ARGS__)
#define __shfl_up(...) __shfl_up_sync(~0u, __VA_ARGS__)
#define __shfl_down(...) __shfl_down_sync(~0u, __VA_ARGS__)
#define __shfl_xor(...) __shfl_xor_sync(~0u, __VA_ARGS__)
#define __ballot_sync __lanewise::ballot
#define __any_sync(mask, ...) int(__ballot_sync(mask, (__VA_ARGS__)) != 0)
#define __all_sync(mask, ...) int(__ballot_sync(mask, !(__VA_ARGS__)) == 0)
#define __ballot(...) __ballot_sync(~0u, __VA_ARGS__)
#define __any(...) __any_sync(~0u, __VA_ARGS__)
#define __all(...) __all_sync(~0u, __VA_ARGS__)
#define __activemask() __ballot(1)
#define __syncwarp __lanewise::syncwarp
#define __trap __builtin_trap
#define __ldcs __lanewise::load
#define __ldca __lanewise::load
#define __stcs __lanewise::store
)";

constexpr const char* bfloat16 = R"(#pragma once
typedef hip_bfloat16 __nv_bfloat16;
typedef hip_bfloat16 nv_bfloat16;
__device__ inline float __bfloat162float(hip_bfloat16 value) { return float(value); }
__device__ inline hip_bfloat16 __float2bfloat16(float value) { return hip_bfloat16(value); }
#define __float2bfloat16_rn __float2bfloat16
)";

std::vector<cuda::Header> stand_ins() {
  std::vector<cuda::Header> headers = cuda::common_stand_ins();
  headers.push_back({"cuda_bf16.h", bfloat16});
  headers.push_back({"cuda_fp16.h", "typedef __half half;\ntypedef __half2 half2;\n"});
  headers.push_back({"lanewise_cuda_spellings.h", spellings});
  // hiprtc's own header holds what these do.
  for (const char* name : {"cuda.h", "cooperative_groups.h", "vector_types.h", "vector_functions.h",
                           "type_traits", "hip/hip_runtime.h", "hip/hip_fp16.h"})
    headers.push_back({name, "\n"});
  return headers;
}

}  // namespace

std::vector<CudaCompiler> foreign_compilers(const cuda::Compiler& hiprtc,
                                            const std::string& architecture) {
  const std::vector<cuda::Header> headers = stand_ins();
  const auto compile = [=](const std::string& text, const std::vector<std::string>& folders,
                           CudaCompiler::Output) {
    // Clang 18 began to mangle templates in a way that the C++ library cannot read back. And
    // NVIDIA's compilers overlook mistakes in a template that nothing uses.
    std::vector<std::string> options = {
        "--offload-arch=" + architecture, "-O3", "-std=c++17", "-w", "-fclang-abi-compat=15",
        "-fdelayed-template-parsing"};
    for (const std::string& folder : folders) options.push_back("-I" + folder);
    return hiprtc.compile("#include <lanewise_cuda_spellings.h>\n" + text, options,
                          cuda::not_replaced(headers, folders));
  };
  return {{fmt::format("hiprtc {} {} {}", cuda::stamp_of(hiprtc.path()), architecture,
                       cuda::digest_of(headers)),
           {"/usr/local/include", "/usr/include"},
           false,
           compile}};
}

}  // namespace lanewise::detail::hip
