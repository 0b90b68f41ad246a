// Compiles only if the declarations for cuSOLVER agree with NVIDIA's.
#include "backends/cuda/cusolver.hpp"

#include <cusolverDn.h>

#include "headers/same_abi.hpp"

namespace lanewise::detail::cuda {

#if CUSOLVER_VERSION >= 11701  // Earlier ones lack some of the functions.
#define CHECK_CUSOLVER(member, symbol, parameters) \
  static_assert(same_abi<decltype(dn::Functions::member), decltype(&::symbol)>);
LANEWISE_CUSOLVER_FUNCTIONS(CHECK_CUSOLVER)
#endif

static_assert(success == CUSOLVER_STATUS_SUCCESS &&
              +dn::alloc_failed == +CUSOLVER_STATUS_ALLOC_FAILED);
static_assert(+dn::real_32f == +CUDA_R_32F && +dn::real_64f == +CUDA_R_64F);
static_assert(+dn::complex_32f == +CUDA_C_32F && +dn::complex_64f == +CUDA_C_64F);
static_assert(dn::fill_lower == CUBLAS_FILL_MODE_LOWER && dn::as_given == CUBLAS_OP_N);
static_assert(dn::no_vectors == CUSOLVER_EIG_MODE_NOVECTOR && CUSOLVER_EIG_MODE_VECTOR == 1);

}  // namespace lanewise::detail::cuda
