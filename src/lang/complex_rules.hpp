// The functions of complex numbers that are plain functions of their parts. Kernels and tensors
// share them.
#pragma once

#include <algorithm>
#include <array>
#include <optional>

#include "lanewise/lang/function_list.hpp"

namespace lanewise::detail {

/// Whether a function of complex numbers gives a bool or a real number.
inline bool measures_complex(Function function) {
  using enum Function;
  return std::ranges::count(std::array{abs, isnan, isinf, isfinite, equal, not_equal}, function) !=
         0;
}

inline bool takes_complex(Function function) {
  using enum Function;
  constexpr std::array others{add,   subtract, multiply, divide, negative, positive,  round, sign,
                              pow,   square,   sqrt,     exp,    expm1,    log,       log1p, log2,
                              log10, sin,      cos,      tan,    sinh,     cosh,      tanh,  asin,
                              acos,  atan,     asinh,    acosh,  atanh,    reciprocal};
  return measures_complex(function) || std::ranges::count(others, function) != 0;
}

/// A real number has no imaginary part, not even a zero. So has the result of a measure.
template <class Real>
struct PartsOf {
  Real re;
  std::optional<Real> im = {};
};

/// Nothing if the function needs `emit_complex`. `apply(function, parts...)` is the function of
/// real numbers. One operand is complex, and a unary function is given it twice.
template <class Real, class Apply>
std::optional<PartsOf<Real>> apply_by_parts(Function function, const PartsOf<Real>& a,
                                            const PartsOf<Real>& b, const Real& zero,
                                            const Apply& apply) {
  using enum Function;
  using Result = PartsOf<Real>;
  const auto own = [&](const auto&... parts) -> Real { return apply(function, parts...); };
  const Real a_im = a.im.value_or(zero), b_im = b.im.value_or(zero);
  switch (function) {
    case negative:
    case positive:
    case round: return Result{own(a.re), own(a_im)};
    case add: return Result{own(a.re, b.re), !a.im ? b_im : !b.im ? a_im : own(a_im, b_im)};
    case subtract:
      return Result{own(a.re, b.re), !a.im   ? apply(negative, b_im)
                                     : !b.im ? a_im
                                             : own(a_im, b_im)};
    case multiply:
      if (!a.im) return Result{own(a.re, b.re), own(a.re, b_im)};
      [[fallthrough]];
    case divide:
      if (!b.im) return Result{own(a.re, b.re), own(a_im, b.re)};
      return std::nullopt;
    case abs: return Result{apply(hypot, a.re, a_im)};
    case isnan:
    case isinf: return Result{apply(logical_or, own(a.re), own(a_im))};
    case isfinite: return Result{apply(logical_and, own(a.re), own(a_im))};
    case equal: return Result{apply(logical_and, own(a.re, b.re), own(a_im, b_im))};
    case not_equal: return Result{apply(logical_or, own(a.re, b.re), own(a_im, b_im))};
    default: return std::nullopt;
  }
}

}  // namespace lanewise::detail
