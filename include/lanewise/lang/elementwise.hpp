// The elementwise functions of tensors, for single values inside a kernel. They have the tensors'
// types and results: `elementwise::add` of two int8 is an int8 where `+` gives an int32, and
// `elementwise::remainder` has the divisor's sign.
#pragma once

#include "lanewise/lang/function_list.hpp"
#include "lanewise/lang/value.hpp"

LANEWISE_EXPORT_BEGIN
namespace lanewise {
namespace detail {

/// For the named functions, which come before `Function::where`.
Value apply_elementwise(Function function, const Value& a);
Value apply_elementwise(Function function, const Value& a, const Value& b);

}  // namespace detail

namespace elementwise {

#define LANEWISE_UNARY(name, rule) \
  inline Value name(const Value& a) { return detail::apply_elementwise(detail::Function::name, a); }
#define LANEWISE_BINARY(name, rule)                                 \
  inline Value name(const Value& a, const Value& b) {               \
    return detail::apply_elementwise(detail::Function::name, a, b); \
  }
/// Each gives what the tensors' function with this name gives for one element.
LANEWISE_DETAIL_UNARY_FUNCTIONS(LANEWISE_UNARY)
LANEWISE_DETAIL_BINARY_FUNCTIONS(LANEWISE_BINARY)
#undef LANEWISE_BINARY
#undef LANEWISE_UNARY

}  // namespace elementwise
}  // namespace lanewise
LANEWISE_EXPORT_END
