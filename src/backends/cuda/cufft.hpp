// Fourier transforms through cuFFT, which is loaded at the first one that it may suit.
#pragma once

#include <mutex>

#include "backends/cuda/driver.hpp"
#include "core/recent.hpp"
#include "runtime/driver/fourier.hpp"

namespace lanewise::detail::cuda {
namespace ft {

// The values of cuFFT's enumerations. tests/headers compares them with the real ones.
enum Type : std::uint8_t { c2c = 0x29, r2c = 0x2a, c2r = 0x2c, z2z = 0x69, d2z = 0x6a, z2d = 0x6c };
inline constexpr int forward = -1, inverse = 1;
inline constexpr Status alloc_failed = 2;

// clang-format off
//  member, symbol, parameters
#define LANEWISE_CUFFT_FUNCTIONS(X)                                                                \
  X(create, cufftCreate, (int*))                                                                   \
  X(destroy, cufftDestroy, (int))                                                                  \
  X(set_auto_allocation, cufftSetAutoAllocation, (int, int))                                       \
  X(make_plan, cufftMakePlanMany64,                                                                \
    (int, int, long long*, long long*, long long, long long, long long*, long long, long long,     \
     int, long long, std::size_t*))                                                                \
  X(set_work_area, cufftSetWorkArea, (int, void*))                                                 \
  X(set_stream, cufftSetStream, (int, Handle))                                                     \
  X(execute, cufftXtExec, (int, void*, void*, int))
// clang-format on

struct Functions {
// NOLINTNEXTLINE(bugprone-macro-parentheses): the arguments are parts of a declaration.
#define LANEWISE_CUFFT_MEMBER(member, symbol, parameters) Status(*member) parameters = nullptr;
  LANEWISE_CUFFT_FUNCTIONS(LANEWISE_CUFFT_MEMBER)
#undef LANEWISE_CUFFT_MEMBER
};

}  // namespace ft

/// cuFFT for one GPU.
class Cufft {
 public:
  /// `newest_major` is a version of the toolkit.
  Cufft(const Context& context, int newest_major)
      : context_(context), newest_major_(newest_major) {}

  /// Null if the library is missing, or declines this transform.
  std::shared_ptr<FourierPlan> plan(const Fourier& fourier);

 private:
  void load();

  const Context& context_;
  int newest_major_;
  std::mutex mutex_;
  bool tried_ = false, is_loaded_ = false;
  ft::Functions functions_;
  Recent<Fourier, std::shared_ptr<FourierPlan>> plans_{64, 256 << 20};
};

}  // namespace lanewise::detail::cuda
