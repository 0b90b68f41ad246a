// A thread's floating-point mode belongs to the host program, which may have changed how it rounds,
// made it flush subnormals (as loading a library built with -ffast-math does), or made errors trap.
// Results must not depend on that. So whatever computes with floats on the host runs in the default
// mode: kernels, folding, conversions, compilers, and drivers that start threads, which inherit it.
#pragma once

#include <cfenv>
#include <cstdint>
#include <functional>
#include <type_traits>

#include "lanewise/core/export.hpp"

namespace lanewise::detail {

/// Whether this thread rounds to nearest, keeps subnormals and traps nothing. It takes a few
/// cycles, where `fegetenv` takes a hundred.
inline bool has_default_float_mode() {
#if defined(__x86_64__)
  constexpr unsigned sticky_flags = 0x3f, sse_default = 0x1f80, x87_default = 0x37f;
  std::uint16_t x87 = 0;  // The C library takes the rounding from here, as in `strtod`.
  asm volatile("fnstcw %0" : "=m"(x87));
  return (__builtin_ia32_stmxcsr() & ~sticky_flags) == sse_default && x87 == x87_default;
#elif defined(__aarch64__)
  std::uint64_t control = 0;
  asm volatile("mrs %0, fpcr" : "=r"(control));
  return control == 0;
#else
  return false;
#endif
}

/// While it lives, this thread has the default mode.
class DefaultFloatMode {
 public:
  DefaultFloatMode() : changed_(!has_default_float_mode()) {
    if (changed_) enter();
  }
  ~DefaultFloatMode() {
    if (changed_) std::fesetenv(&callers_);
  }
  DefaultFloatMode(const DefaultFloatMode&) = delete;
  DefaultFloatMode& operator=(const DefaultFloatMode&) = delete;

 private:
  LANEWISE_EXPORT void enter();

  bool changed_;
  std::fenv_t callers_;
};

void call_in_default_float_mode(const std::function<void()>& work);

/// Gives `compute()`, for a few operations in one function. The compiler knows of no mode, and
/// could move those out of the life of a `DefaultFloatMode`.
template <class Compute>
auto in_default_float_mode(const Compute& compute) {
  if (has_default_float_mode()) return compute();
  std::invoke_result_t<Compute> result{};
  call_in_default_float_mode([&] { result = compute(); });
  return result;
}

}  // namespace lanewise::detail
