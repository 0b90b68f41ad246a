// Matrix products through cuBLASLt, which is loaded at the first one.
#pragma once

#include <map>
#include <mutex>

#include "backends/cuda/driver.hpp"
#include "runtime/driver/backend.hpp"

namespace lanewise::detail::cuda {
namespace lt {

// The values of cuBLASLt's enumerations. tests/headers compares them with the real ones.
enum DataType : std::uint8_t { real_32f = 0, real_64f = 1, real_16f = 2, real_16bf = 14 };
enum Compute : std::uint8_t { compute_32f = 68, compute_64f = 70, compute_tf32 = 77 };
enum ProductAttribute : std::uint8_t { transpose_a = 3, transpose_b = 4 };
enum LayoutAttribute : std::uint8_t { batch_count = 5, batch_stride = 6 };
enum Preference : std::uint8_t {
  workspace_bytes = 1,
  reduction_schemes = 3,
  alignment_a = 5,
  alignment_b = 6,
  alignment_c = 7,
  alignment_d = 8,
};
enum Failure : std::uint8_t { alloc_failed = 3, arch_mismatch = 8, not_supported = 15 };
inline constexpr std::uint32_t reduce_in_compute_type = 2;

struct Heuristic {
  std::uint64_t algorithm[8];
  std::size_t workspace_bytes;
  int state;
  float waves;
  int reserved[4];
};

// clang-format off
//  member, symbol, parameters
#define LANEWISE_CUBLAS_FUNCTIONS(X)                                                               \
  X(create, cublasLtCreate, (Handle*))                                                             \
  X(product_create, cublasLtMatmulDescCreate, (Handle*, int, int))                                 \
  X(product_destroy, cublasLtMatmulDescDestroy, (Handle))                                          \
  X(product_set, cublasLtMatmulDescSetAttribute, (Handle, int, const void*, std::size_t))          \
  X(layout_create, cublasLtMatrixLayoutCreate,                                                     \
    (Handle*, int, std::uint64_t, std::uint64_t, std::int64_t))                                    \
  X(layout_destroy, cublasLtMatrixLayoutDestroy, (Handle))                                         \
  X(layout_set, cublasLtMatrixLayoutSetAttribute, (Handle, int, const void*, std::size_t))         \
  X(preference_create, cublasLtMatmulPreferenceCreate, (Handle*))                                  \
  X(preference_destroy, cublasLtMatmulPreferenceDestroy, (Handle))                                 \
  X(preference_set, cublasLtMatmulPreferenceSetAttribute, (Handle, int, const void*, std::size_t)) \
  X(heuristic, cublasLtMatmulAlgoGetHeuristic,                                                     \
    (Handle, Handle, Handle, Handle, Handle, Handle, Handle, int, void*, int*))                    \
  X(matmul, cublasLtMatmul,                                                                        \
    (Handle, Handle, const void*, const void*, Handle, const void*, Handle, const void*,           \
     const void*, Handle, void*, Handle, const void*, void*, std::size_t, Handle))
// clang-format on

struct Functions {
// NOLINTNEXTLINE(bugprone-macro-parentheses): the arguments are parts of a declaration.
#define LANEWISE_CUBLAS_MEMBER(member, symbol, parameters) Status(*member) parameters = nullptr;
  LANEWISE_CUBLAS_FUNCTIONS(LANEWISE_CUBLAS_MEMBER)
#undef LANEWISE_CUBLAS_MEMBER
};

}  // namespace lt

/// cuBLASLt for one GPU.
class Cublas {
 public:
  Cublas(const Context& context, int newest_major)
      : context_(context), newest_major_(newest_major) {}

  /// Null if the library is missing, cannot start on this GPU, or has no algorithm for this
  /// product.
  std::shared_ptr<GemmPlan> plan(const Gemm& gemm);

 private:
  void load();

  const Context& context_;
  int newest_major_;
  std::mutex mutex_;
  bool tried_ = false;
  lt::Functions functions_;
  Handle handle_ = nullptr;
  std::map<Gemm, std::shared_ptr<GemmPlan>> plans_;
};

}  // namespace lanewise::detail::cuda
