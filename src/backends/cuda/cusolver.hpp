// Decompositions through cuSOLVER, which is loaded at the first one.
#pragma once

#include <map>
#include <mutex>

#include "backends/cuda/driver.hpp"
#include "runtime/driver/factoring.hpp"

namespace lanewise::detail::cuda {
namespace dn {

// The values of its enumerations. tests/headers compares them with the real ones.
enum DataType : std::uint8_t { real_32f = 0, real_64f = 1, complex_32f = 4, complex_64f = 5 };
enum Failure : std::uint8_t { alloc_failed = 2 };
inline constexpr int fill_lower = 0, as_given = 0, no_vectors = 0;

using Size = std::int64_t;
using Bytes = std::size_t;

// clang-format off
#define LANEWISE_MATRIX int, void*, Size
#define LANEWISE_VECTOR int, void*
#define LANEWISE_MEASURE int, Bytes*, Bytes*
#define LANEWISE_WORK int, void*, Bytes, void*, Bytes, int*
#define LANEWISE_PAIR(X, member, symbol, ...)                                  \
  X(member##_size, symbol##_bufferSize, (Handle, Handle, __VA_ARGS__, LANEWISE_MEASURE)) \
  X(member, symbol, (Handle, Handle, __VA_ARGS__, LANEWISE_WORK))
#define LANEWISE_FORM_Q(X, member, symbol)                                                   \
  X(member##_size, symbol##_bufferSize, (Handle, int, int, int, void*, int, void*, int*))     \
  X(member, symbol, (Handle, int, int, int, void*, int, void*, void*, int, int*))

#define LANEWISE_BATCHED(X, member, symbol) \
  X(member, symbol, (Handle, int, int, void*, int, int*, int))

//  member, symbol, parameters
#define LANEWISE_CUSOLVER_FUNCTIONS(X)                                                            \
  X(create, cusolverDnCreate, (Handle*))                                                          \
  X(destroy, cusolverDnDestroy, (Handle))                                                         \
  X(set_stream, cusolverDnSetStream, (Handle, Handle))                                            \
  X(create_params, cusolverDnCreateParams, (Handle*))                                             \
  LANEWISE_PAIR(X, potrf, cusolverDnXpotrf, int, Size, LANEWISE_MATRIX)                           \
  LANEWISE_BATCHED(X, spotrf_batched, cusolverDnSpotrfBatched)                                    \
  LANEWISE_BATCHED(X, dpotrf_batched, cusolverDnDpotrfBatched)                                    \
  LANEWISE_BATCHED(X, cpotrf_batched, cusolverDnCpotrfBatched)                                    \
  LANEWISE_BATCHED(X, zpotrf_batched, cusolverDnZpotrfBatched)                                    \
  X(getrf_size, cusolverDnXgetrf_bufferSize,                                                      \
    (Handle, Handle, Size, Size, LANEWISE_MATRIX, LANEWISE_MEASURE))                              \
  X(getrf, cusolverDnXgetrf, (Handle, Handle, Size, Size, LANEWISE_MATRIX, void*, LANEWISE_WORK)) \
  X(getrs, cusolverDnXgetrs,                                                                      \
    (Handle, Handle, int, Size, Size, LANEWISE_MATRIX, void*, LANEWISE_MATRIX, int*))             \
  LANEWISE_PAIR(X, geqrf, cusolverDnXgeqrf, Size, Size, LANEWISE_MATRIX, LANEWISE_VECTOR)         \
  LANEWISE_FORM_Q(X, sorgqr, cusolverDnSorgqr)                                                    \
  LANEWISE_FORM_Q(X, dorgqr, cusolverDnDorgqr)                                                    \
  LANEWISE_FORM_Q(X, cungqr, cusolverDnCungqr)                                                    \
  LANEWISE_FORM_Q(X, zungqr, cusolverDnZungqr)                                                    \
  LANEWISE_PAIR(X, syevd, cusolverDnXsyevd, int, int, Size, LANEWISE_MATRIX, LANEWISE_VECTOR)     \
  X(syev_batched_size, cusolverDnXsyevBatched_bufferSize,                                         \
    (Handle, Handle, int, int, Size, LANEWISE_MATRIX, LANEWISE_VECTOR, LANEWISE_MEASURE, Size))   \
  X(syev_batched, cusolverDnXsyevBatched,                                                         \
    (Handle, Handle, int, int, Size, LANEWISE_MATRIX, LANEWISE_VECTOR, LANEWISE_WORK, Size))      \
  LANEWISE_PAIR(X, geev, cusolverDnXgeev, int, int, Size, LANEWISE_MATRIX, LANEWISE_VECTOR,       \
                LANEWISE_MATRIX, LANEWISE_MATRIX)
// clang-format on

/// Those that an older release lacks are null.
struct Functions {
// NOLINTNEXTLINE(bugprone-macro-parentheses): the arguments are parts of a declaration.
#define LANEWISE_CUSOLVER_MEMBER(member, symbol, parameters) Status(*member) parameters = nullptr;
  LANEWISE_CUSOLVER_FUNCTIONS(LANEWISE_CUSOLVER_MEMBER)
#undef LANEWISE_CUSOLVER_MEMBER
};

}  // namespace dn

/// cuSOLVER for one GPU.
class Cusolver {
 public:
  Cusolver(const Context& context, int newest_toolkit)
      : context_(context), newest_toolkit_(newest_toolkit) {}

  /// Null if the library is missing, cannot start on this GPU, or refuses these sizes.
  std::shared_ptr<FactoringPlan> plan(const Factoring& factoring);

 private:
  class Plan;

  /// A handle has scratch memory of its own, so streams cannot share one.
  struct Session {
    std::optional<Handle> stream;
    Handle handle = nullptr;
    std::vector<std::byte> host_workspace = {};
  };

  void load();
  Session& session_for(Handle stream);

  const Context& context_;
  int newest_toolkit_;
  std::mutex mutex_;
  bool tried_ = false;
  dn::Functions api_;
  Handle params_ = nullptr;
  std::vector<Session> sessions_;  // The one that was used last comes last.
  std::map<Factoring, std::shared_ptr<FactoringPlan>> plans_;
};

}  // namespace lanewise::detail::cuda
