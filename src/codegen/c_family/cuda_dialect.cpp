#include "codegen/c_family/dialect.hpp"

namespace lanewise::detail::c_family {

// No `asm` here has an operand that is both read and written: NVRTC 13.0 can lose its input.
const Dialect cuda_dialect = {
    .prelude = R"(#define LW_INLINE static __device__ __forceinline__
#define LW_FAST(name, ptx) \
  LW_INLINE float lw_fast_##name(float x) { float y; asm(ptx ".approx.ftz.f32 %0, %1;" : "=f"(y) : "f"(x)); return y; }
LW_FAST(exp2, "ex2") LW_FAST(log2, "lg2") LW_FAST(sin, "sin") LW_FAST(cos, "cos")
LW_FAST(sqrt, "sqrt") LW_FAST(rsqrt, "rsqrt")
LW_INLINE float lw_fast_div(float a, float b) { return __fdividef(a, b); }
// What `sqrtf` does, correctly rounded, once it has ruled out the ends of the range.
LW_INLINE float lw_ordinary_sqrt(float x) { const float r = lw_fast_rsqrt(x), s = x * r; return fmaf(fmaf(-s, s, x), r * 0.5f, s); }
LW_INLINE void lw_add_vector(float* p, float a, float b) { asm volatile("red.global.add.v2.f32 [%0], {%1, %2};" :: "l"(p), "f"(a), "f"(b)); }
LW_INLINE void lw_add_vector(float* p, float a, float b, float c, float d) { asm volatile("red.global.add.v4.f32 [%0], {%1, %2, %3, %4};" :: "l"(p), "f"(a), "f"(b), "f"(c), "f"(d)); }
LW_INLINE int lw_to_int32(float f) { int n; asm("cvt.rzi.s32.f32 %0, %1;" : "=r"(n) : "f"(f)); return n; }
LW_INLINE unsigned lw_to_uint32(float f) { unsigned n; asm("cvt.rzi.u32.f32 %0, %1;" : "=r"(n) : "f"(f)); return n; }
LW_INLINE float lw_widen_half(unsigned short h) { float f; asm("cvt.f32.f16 %0, %1;" : "=f"(f) : "h"(h)); return f; }
LW_INLINE unsigned short lw_narrow_half(float f) { unsigned short h; asm("cvt.rn.f16.f32 %0, %1;" : "=h"(h) : "f"(f)); return h; }
LW_INLINE unsigned short lw_narrow_bfloat(float f) { unsigned short h; asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(h) : "f"(f)); return h; }
LW_INLINE float lw_min(float a, float b) { float y; asm("min.NaN.f32 %0, %1, %2;" : "=f"(y) : "f"(a), "f"(b)); return y; }
LW_INLINE float lw_max(float a, float b) { float y; asm("max.NaN.f32 %0, %1, %2;" : "=f"(y) : "f"(a), "f"(b)); return y; }
#define LW_HALF(op) \
  LW_INLINE unsigned short lw_half_##op(unsigned short a, unsigned short b) { unsigned short h; asm(#op ".rn.f16 %0, %1, %2;" : "=h"(h) : "h"(a), "h"(b)); return h; }
LW_HALF(add) LW_HALF(sub) LW_HALF(mul)
LW_INLINE unsigned lw_word(unsigned v) { unsigned w; asm("mov.b32 %0, %1;" : "=r"(w) : "r"(v)); return w; }
LW_INLINE unsigned lw_mask(int active) { return 0xffffffffu >> (32 - active); }
LW_INLINE unsigned lw_shuffle(unsigned v, int lane, int active) { return __shfl_sync(lw_mask(active), v, lane); }
LW_INLINE unsigned long long lw_ballot(bool v, int active) { return __ballot_sync(lw_mask(active), v); }
)",
    .static_shared_bytes = 48 << 10,
    .streams = true,
};

}  // namespace lanewise::detail::c_family
