// What differs between the C++ dialects of GPUs.
#pragma once

#include <cstdint>

namespace lanewise::detail::c_family {

struct Dialect {
  /// Defines, without including a header:
  ///  - `lw_widen_half(unsigned short)` and `lw_narrow_half(float)`;
  ///  - `lw_half_add`, `_sub` and `_mul`, if its target has `float16_arithmetic`;
  ///  - `lw_narrow_bfloat`, `lw_min` and `lw_max`, on floats, if its target `has_ampere_units`;
  ///  - `lw_fast_exp2`, `_log2`, `_sin`, `_cos`, `_sqrt`, `_rsqrt` and `_div`, on floats;
  ///  - `lw_to_int32(float)` and `lw_to_uint32`, which saturate if its target `saturates_floats`;
  ///  - `lw_ordinary_sqrt(float)`, for an operand far from 0 and infinity;
  ///  - `lw_add_vector(float*, ...)`, if its target has atomics on vectors;
  ///  - `lw_shuffle(unsigned value, int lane, int active)`;
  ///  - `lw_ballot(bool, int active)`, which gives an `unsigned long long`.
  const char* prelude;
  /// Follows the kernel.
  const char* ending = "";
  /// Shared arrays that together are larger are given to the kernel at each launch.
  std::int64_t static_shared_bytes;
  /// Whether it has `__ldcs`, for the loads that caches should forget first.
  bool streams = false;
};

extern const Dialect cuda_dialect;
extern const Dialect hip_dialect;

}  // namespace lanewise::detail::c_family
