#include "backends/cuda/stand_ins.hpp"

#include <algorithm>
#include <filesystem>

#include "core/hash.hpp"

namespace lanewise::detail::cuda {
namespace {

// The 64-bit types are `long long`, as in libcu++ and in hiprtc's own header.
constexpr const char* integers = R"(#pragma once
#include <stddef.h>
typedef signed char int8_t; typedef unsigned char uint8_t;
typedef short int16_t; typedef unsigned short uint16_t;
typedef int int32_t; typedef unsigned uint32_t;
typedef long long int64_t; typedef unsigned long long uint64_t;
typedef int64_t intptr_t; typedef uint64_t uintptr_t;
namespace std {
using ::int8_t; using ::int16_t; using ::int32_t; using ::int64_t; using ::intptr_t;
using ::uint8_t; using ::uint16_t; using ::uint32_t; using ::uint64_t; using ::uintptr_t;
}
#ifndef INT8_MAX
#define INT8_MAX 127
#define INT16_MAX 32767
#define INT32_MAX 2147483647
#define INT64_MAX 9223372036854775807LL
#define INT8_MIN (-128)
#define INT16_MIN (-32768)
#define INT32_MIN (-INT32_MAX - 1)
#define INT64_MIN (-INT64_MAX - 1)
#define UINT8_MAX 255
#define UINT16_MAX 65535
#define UINT32_MAX 4294967295U
#define UINT64_MAX 18446744073709551615ULL
#define SIZE_MAX UINT64_MAX
#define INT32_C(x) x
#define UINT32_C(x) x##U
#define INT64_C(x) x##LL
#define UINT64_C(x) x##ULL
#endif
)";

constexpr const char* sizes = R"(#pragma once
namespace std { using ::size_t; using ::ptrdiff_t; }
#ifndef NULL
#define NULL 0
#endif
)";

constexpr const char* limits = R"(#pragma once
#ifndef INT_MAX
#define CHAR_BIT 8
#define SCHAR_MAX 127
#define SCHAR_MIN (-128)
#define UCHAR_MAX 255
#define SHRT_MAX 32767
#define SHRT_MIN (-32768)
#define USHRT_MAX 65535
#define INT_MAX 2147483647
#define INT_MIN (-INT_MAX - 1)
#define UINT_MAX 4294967295U
#define LONG_MAX 9223372036854775807L
#define LONG_MIN (-LONG_MAX - 1)
#define ULONG_MAX 18446744073709551615UL
#define LLONG_MAX 9223372036854775807LL
#define LLONG_MIN (-LLONG_MAX - 1)
#define ULLONG_MAX 18446744073709551615ULL
#endif
)";

constexpr const char* floats = R"(#pragma once
#ifndef FLT_MAX
#define FLT_RADIX 2
#define FLT_MANT_DIG 24
#define FLT_MAX 0x1.fffffep127f
#define FLT_MIN 0x1p-126f
#define FLT_EPSILON 0x1p-23f
#define DBL_MANT_DIG 53
#define DBL_MAX 0x1.fffffffffffffp1023
#define DBL_MIN 0x1p-1022
#define DBL_EPSILON 0x1p-52
#endif
)";

constexpr const char* mathematics = R"(#pragma once
#ifdef __HIPCC_RTC__
#define INFINITY __builtin_huge_valf()
#define NAN __builtin_nanf("")
#elif !defined(INFINITY)
#define INFINITY __int_as_float(0x7f800000)
#define NAN __int_as_float(0x7fc00000)
#endif
#ifndef HUGE_VAL
#define HUGE_VAL double(INFINITY)
#define HUGE_VALF INFINITY
#endif
#ifndef M_PI
#define M_PI 3.141592653589793
#endif
#define M_PI_2 1.5707963267948966
#define M_PI_4 0.7853981633974483
#define M_1_PI 0.3183098861837907
#define M_2_PI 0.6366197723675814
#define M_2_SQRTPI 1.1283791670955126
#define M_E 2.718281828459045
#define M_LOG2E 1.4426950408889634
#define M_LOG10E 0.4342944819032518
#define M_LN2 0.6931471805599453
#define M_LN10 2.302585092994046
#define M_SQRT2 1.4142135623730951
#define M_SQRT1_2 0.7071067811865476
namespace std {
using ::abs; using ::fabs; using ::fmin; using ::fmax; using ::fmod; using ::fma; using ::copysign;
using ::floor; using ::ceil; using ::round; using ::trunc; using ::rint; using ::sqrt; using ::cbrt;
using ::hypot; using ::pow; using ::exp; using ::exp2; using ::expm1; using ::log; using ::log2;
using ::log10; using ::log1p; using ::sin; using ::cos; using ::tan; using ::asin; using ::acos;
using ::atan; using ::atan2; using ::sinh; using ::cosh; using ::tanh; using ::erf; using ::erfc;
using ::isnan; using ::isinf; using ::isfinite; using ::signbit; using ::ldexp; using ::frexp;
}
)";

// What is declared from here on lets a simple `main` compile. It is never defined, so a kernel that
// calls it does not link.
constexpr const char* library = R"(#pragma once
#include <stddef.h>
#define EXIT_SUCCESS 0
#define EXIT_FAILURE 1
#define RAND_MAX 2147483647
#define stdout ((FILE*)1)
#define stderr ((FILE*)2)
typedef unsigned short ushort; typedef unsigned uint; typedef unsigned long ulong;
struct FILE;
int fprintf(FILE*, const char*, ...); int fflush(FILE*); int puts(const char*); void exit(int);
int rand(); void srand(unsigned); int atoi(const char*); double atof(const char*);
void* calloc(size_t, size_t);
#ifdef __HIPCC_RTC__
int printf(const char*, ...); void* malloc(size_t); void free(void*);
#endif
namespace std { using ::printf; using ::malloc; using ::free; using ::memcpy; using ::memset; }
)";

constexpr const char* runtime = R"(#pragma once
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#ifdef __HIPCC_RTC__
enum cudaError_t { cudaSuccess };
enum cudaMemcpyKind { cudaMemcpyHostToDevice = 1, cudaMemcpyDeviceToHost, cudaMemcpyDeviceToDevice };
typedef struct CUstream_st* cudaStream_t;
typedef struct CUevent_st* cudaEvent_t;
namespace __lanewise {  // The host cannot make hiprtc's own dim3.
struct Dim3 {
  unsigned x, y, z;
  constexpr Dim3(unsigned _X = 1, unsigned _Y = 1, unsigned _Z = 1) : x(_X), y(_Y), z(_Z) {}
  template <class _T, class = decltype(sizeof(_T::z))>
  __host__ __device__ Dim3(const _T& other) : x(other.x), y(other.y), z(other.z) {}
};
}
#define dim3 __lanewise::Dim3
int __hipPushCallConfiguration(dim3, dim3, size_t = 0, cudaStream_t = 0);
extern "C" int hipLaunchKernel(const void*, dim3, dim3, void**, size_t, cudaStream_t);
#else
extern "C" void* cudaGetParameterBufferV2(void*, dim3, dim3, unsigned);
extern "C" cudaError_t cudaLaunchDeviceV2(void*, cudaStream_t);
#endif
extern "C" const char* cudaGetErrorString(cudaError_t);
#define __LANEWISE_HOST(name) template <class... _A> cudaError_t name(const _A&...);
__LANEWISE_HOST(cudaMalloc) __LANEWISE_HOST(cudaMallocManaged) __LANEWISE_HOST(cudaMallocHost)
__LANEWISE_HOST(cudaFree) __LANEWISE_HOST(cudaFreeHost) __LANEWISE_HOST(cudaMemset)
__LANEWISE_HOST(cudaMemcpy) __LANEWISE_HOST(cudaMemcpyToSymbol) __LANEWISE_HOST(cudaSetDevice)
__LANEWISE_HOST(cudaDeviceSynchronize) __LANEWISE_HOST(cudaDeviceReset)
__LANEWISE_HOST(cudaGetLastError) __LANEWISE_HOST(cudaPeekAtLastError)
__LANEWISE_HOST(cudaEventCreate) __LANEWISE_HOST(cudaEventRecord) __LANEWISE_HOST(cudaEventDestroy)
__LANEWISE_HOST(cudaEventSynchronize) __LANEWISE_HOST(cudaEventElapsedTime)
)";

constexpr const char* assertions = R"(#if !defined(assert) && defined(NDEBUG)
#define assert(condition) ((void)0)
#elif !defined(assert)
#define assert(condition) ((condition) ? (void)0 : __builtin_trap())
#endif
)";

}  // namespace

std::vector<Header> common_stand_ins() {
  return {{"stdint.h", integers},
          {"cstdint", "#include <stdint.h>\n"},
          {"inttypes.h", "#include <stdint.h>\n"},
          {"stddef.h", sizes},
          {"cstddef", "#include <stddef.h>\n"},
          {"limits.h", limits},
          {"climits", "#include <limits.h>\n"},
          {"float.h", floats},
          {"cfloat", "#include <float.h>\n"},
          {"math.h", mathematics},
          {"cmath", "#include <math.h>\n"},
          {"stdlib.h", library},
          {"cstdlib", "#include <stdlib.h>\n"},
          {"stdio.h", "#include <cuda_runtime.h>\n"},
          {"cstdio", "#include <stdio.h>\n"},
          {"string.h", "#include <stdlib.h>\n"},
          {"cstring", "#include <stdlib.h>\n"},
          {"assert.h", assertions},
          {"cassert", assertions},
          {"stdbool.h", "\n"},
          {"time.h", "\n"},
          {"iostream", "#include <stdio.h>\n"},
          {"cuda_runtime.h", runtime},
          {"cuda_runtime_api.h", "#include <cuda_runtime.h>\n"},
          {"device_launch_parameters.h", "\n"}};
}

std::vector<Header> not_replaced(std::vector<Header> headers,
                                 const std::vector<std::string>& folders) {
  std::erase_if(headers, [&](const Header& header) {
    return std::ranges::any_of(folders, [&](const std::filesystem::path& folder) {
      std::error_code error;
      return is_regular_file(folder / header.name, error);
    });
  });
  return headers;
}

std::string digest_of(std::span<const Header> headers) {
  std::string all;
  for (const Header& header : headers) all.append(header.name).append("\n").append(header.text);
  return hash_of(all).hex();
}

}  // namespace lanewise::detail::cuda
