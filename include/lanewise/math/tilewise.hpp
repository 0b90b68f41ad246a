// The functions of scalars, applied to each element of tiles. `lw::map` applies any other.
#pragma once

#include "lanewise/lang/tile.hpp"
#include "lanewise/lang/value_functions.hpp"
#include "lanewise/math/cmath.hpp"

#define LANEWISE_TILEWISE(name, count)                                          \
  template <class... Ts>                                                        \
    requires(sizeof...(Ts) == (count) && ::lanewise::detail::WithTile<Ts...>)   \
  auto name(const Ts&... operands) {                                            \
    return map([](const auto&... each) { return name(each...); }, operands...); \
  }
#define LANEWISE_1(name) LANEWISE_TILEWISE(name, 1)
#define LANEWISE_2(name) LANEWISE_TILEWISE(name, 2)
#define LANEWISE_FAST(name, count)                                                    \
  template <class... Ts>                                                              \
    requires(sizeof...(Ts) == (count) && ::lanewise::detail::WithTile<Ts...>)         \
  auto name(const Ts&... operands) {                                                  \
    return map([](const auto&... each) { return fast::name(each...); }, operands...); \
  }

LANEWISE_EXPORT_BEGIN
namespace lanewise {

// clang-format off
/// Each is the function of scalars with this name, for tiles and scalars that broadcast.
LANEWISE_1(abs) LANEWISE_1(fabs) LANEWISE_2(min) LANEWISE_2(max) LANEWISE_2(fmin) LANEWISE_2(fmax)
LANEWISE_1(floor) LANEWISE_1(ceil) LANEWISE_1(trunc) LANEWISE_1(round) LANEWISE_1(rint)
LANEWISE_2(copysign) LANEWISE_2(fmod) LANEWISE_2(floor_div) LANEWISE_2(floor_mod)
LANEWISE_1(sqrt) LANEWISE_1(rsqrt) LANEWISE_1(cbrt) LANEWISE_2(pow) LANEWISE_2(hypot)
LANEWISE_1(exp) LANEWISE_1(exp2) LANEWISE_1(exp10) LANEWISE_1(expm1) LANEWISE_1(erf) LANEWISE_1(erfc)
LANEWISE_1(log) LANEWISE_1(log2) LANEWISE_1(log10) LANEWISE_1(log1p)
LANEWISE_1(sin) LANEWISE_1(cos) LANEWISE_1(tan) LANEWISE_1(asin) LANEWISE_1(acos) LANEWISE_1(atan)
LANEWISE_1(sinh) LANEWISE_1(cosh) LANEWISE_1(tanh) LANEWISE_1(asinh) LANEWISE_1(acosh)
LANEWISE_1(atanh) LANEWISE_2(atan2)
LANEWISE_1(isnan) LANEWISE_1(isinf) LANEWISE_1(isfinite) LANEWISE_1(signbit)
LANEWISE_TILEWISE(clamp, 3) LANEWISE_TILEWISE(fma, 3) LANEWISE_TILEWISE(lerp, 3)

namespace fast {
/// The hardware's approximations, for each element.
LANEWISE_FAST(exp2, 1) LANEWISE_FAST(exp, 1) LANEWISE_FAST(log2, 1) LANEWISE_FAST(log, 1)
LANEWISE_FAST(sin, 1) LANEWISE_FAST(cos, 1) LANEWISE_FAST(sqrt, 1) LANEWISE_FAST(rsqrt, 1)
LANEWISE_FAST(divide, 2) LANEWISE_FAST(pow, 2)
}  // namespace fast
// clang-format on

}  // namespace lanewise
LANEWISE_EXPORT_END

#undef LANEWISE_FAST
#undef LANEWISE_2
#undef LANEWISE_1
#undef LANEWISE_TILEWISE
