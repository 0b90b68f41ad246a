#include <limits>

#include "codegen/c_family/dialect.hpp"

namespace lanewise::detail::c_family {

// It is compiled without HIP's header, so it also makes the CUDA names that the generator uses
// from Clang's built-in functions. Some versions of hiprtc include that header whatever they are
// told, and then the namespace makes these names hide the header's.
const Dialect hip_dialect = {
    .prelude = R"(namespace lw {
#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))
#define __launch_bounds__(lanes) __attribute__((amdgpu_flat_work_group_size(1, lanes)))
#define LW_INLINE static inline __attribute__((device, always_inline))
typedef unsigned long long lw_u64;
struct lw_position { unsigned x, y, z; };
#define threadIdx (lw_position{__builtin_amdgcn_workitem_id_x(), 0, 0})
#define blockIdx (lw_position{__builtin_amdgcn_workgroup_id_x(), __builtin_amdgcn_workgroup_id_y(), __builtin_amdgcn_workgroup_id_z()})
LW_INLINE void __syncthreads() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}
#define LW_REAL(name) \
  LW_INLINE float name##f(float x) { return __builtin_##name##f(x); } \
  LW_INLINE double name(double x) { return __builtin_##name(x); }
LW_REAL(fabs) LW_REAL(sqrt) LW_REAL(floor) LW_REAL(ceil) LW_REAL(trunc) LW_REAL(rint)
#define lw_to_int32 (int)
#define lw_to_uint32 (unsigned)
#define lw_ordinary_sqrt sqrtf
#define fmaf __builtin_fmaf
#define fma __builtin_fma
LW_INLINE float __uint_as_float(unsigned x) { return __builtin_bit_cast(float, x); }
LW_INLINE unsigned __float_as_uint(float x) { return __builtin_bit_cast(unsigned, x); }
LW_INLINE double __longlong_as_double(long long x) { return __builtin_bit_cast(double, x); }
LW_INLINE long long __double_as_longlong(double x) { return __builtin_bit_cast(long long, x); }
LW_INLINE int __mulhi(int a, int b) { return (long long)a * b >> 32; }
LW_INLINE unsigned __umulhi(unsigned a, unsigned b) { return (lw_u64)a * b >> 32; }
LW_INLINE long long __mul64hi(long long a, long long b) { return (__int128)a * b >> 64; }
LW_INLINE lw_u64 __umul64hi(lw_u64 a, lw_u64 b) { return (unsigned __int128)a * b >> 64; }
LW_INLINE int __clz(unsigned x) { return x == 0 ? 32 : __builtin_clz(x); }
LW_INLINE int __clzll(lw_u64 x) { return x == 0 ? 64 : __builtin_clzll(x); }
#define __popc __builtin_popcount
#define __popcll __builtin_popcountll
#define __brev __builtin_bitreverse32
#define __brevll __builtin_bitreverse64
#define LW_ATOMIC(name, builtin) template <class T> \
  LW_INLINE T atomic##name(T* p, T v) { return __hip_atomic_##builtin(p, v, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT); }
LW_ATOMIC(Exch, exchange) LW_ATOMIC(Add, fetch_add) LW_ATOMIC(Min, fetch_min) LW_ATOMIC(Max, fetch_max)
LW_ATOMIC(And, fetch_and) LW_ATOMIC(Or, fetch_or) LW_ATOMIC(Xor, fetch_xor)
template <class T> LW_INLINE T atomicCAS(T* p, T old, T v) {
  __hip_atomic_compare_exchange_strong(p, &old, v, __ATOMIC_RELAXED, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
  return old;
}
#define lw_fast_exp2 __builtin_amdgcn_exp2f
#define lw_fast_log2 __builtin_amdgcn_logf
#define lw_fast_sqrt __builtin_amdgcn_sqrtf
#define lw_fast_rsqrt __builtin_amdgcn_rsqf
// The hardware measures angles in turns.
LW_INLINE float lw_fast_sin(float x) { return __builtin_amdgcn_sinf(__builtin_amdgcn_fractf(x * 0.15915494f)); }
LW_INLINE float lw_fast_cos(float x) { return __builtin_amdgcn_cosf(__builtin_amdgcn_fractf(x * 0.15915494f)); }
LW_INLINE float lw_fast_div(float a, float b) { return a * __builtin_amdgcn_rcpf(b); }
LW_INLINE float lw_widen_half(unsigned short h) { return __builtin_bit_cast(_Float16, h); }
// The empty statement keeps the conversion from being merged with the operation before it.
LW_INLINE unsigned short lw_narrow_half(float f) { asm("" : "+v"(f)); return __builtin_bit_cast(unsigned short, (_Float16)f); }
LW_INLINE unsigned lw_word(unsigned v) { return v; }
LW_INLINE unsigned lw_shuffle(unsigned v, int lane, int) { return __builtin_amdgcn_ds_bpermute(lane << 2, v); }
// 33 is the comparison "not equal".
LW_INLINE lw_u64 lw_ballot(bool v, int) { return __builtin_amdgcn_uicmp(v, 0, 33); }
)",
    .ending = "}\n",
    .static_shared_bytes = std::numeric_limits<std::int64_t>::max(),
};

}  // namespace lanewise::detail::c_family
