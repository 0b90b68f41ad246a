// The elementwise functions that tensors and Python kernels share. Internal. typing.hpp explains
// the rules.
#pragma once

#include <cstdint>

#include "lanewise/core/export.hpp"

// clang-format off
//   name, and the rule for its types
#define LANEWISE_DETAIL_UNARY_FUNCTIONS(X)                                                         \
  X(abs, counting) X(negative, number) X(positive, number) X(sign, number) X(square, number)       \
  X(ceil, common) X(floor, common) X(round, common) X(trunc, common)                               \
  X(acos, real) X(acosh, real) X(asin, real) X(asinh, real) X(atan, real) X(atanh, real)           \
  X(cos, real) X(cosh, real) X(sin, real) X(sinh, real) X(tan, real) X(tanh, real)                 \
  X(exp, real) X(expm1, real) X(log, real) X(log1p, real) X(log2, real) X(log10, real)             \
  X(sqrt, real) X(erf, real) X(reciprocal, quotient)                                               \
  X(isfinite, test) X(isinf, test) X(isnan, test) X(signbit, test)                                 \
  X(bitwise_invert, bits) X(logical_not, logical)

#define LANEWISE_DETAIL_BINARY_FUNCTIONS(X)                                                        \
  X(add, counting) X(subtract, number) X(multiply, counting) X(divide, quotient)                   \
  X(floor_divide, number) X(remainder, number) X(pow, number) X(maximum, common) X(minimum, common)\
  X(atan2, real) X(copysign, real) X(hypot, real) X(logaddexp, real) X(nextafter, real)            \
  X(bitwise_and, bits) X(bitwise_or, bits) X(bitwise_xor, bits)                                    \
  X(bitwise_left_shift, integer) X(bitwise_right_shift, integer)                                   \
  X(equal, test) X(not_equal, test) X(less, test) X(less_equal, test) X(greater, test)             \
  X(greater_equal, test) X(logical_and, logical) X(logical_or, logical) X(logical_xor, logical)
// clang-format on

LANEWISE_EXPORT_BEGIN
namespace lanewise::detail {

enum class Function : std::uint8_t {
#define LANEWISE_FUNCTION_NAME(name, rule) name,
  // clang-format off
  LANEWISE_DETAIL_UNARY_FUNCTIONS(LANEWISE_FUNCTION_NAME)
  LANEWISE_DETAIL_BINARY_FUNCTIONS(LANEWISE_FUNCTION_NAME)
#undef LANEWISE_FUNCTION_NAME
  where,
  // clang-format on
  convert,
  // The tensors' `pow` of floats, for the exponents 0.5, 3 and 4.
  half_power,
  third_power,
  fourth_power,
};

}  // namespace lanewise::detail
LANEWISE_EXPORT_END
