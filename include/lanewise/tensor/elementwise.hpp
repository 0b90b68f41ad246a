// The elementwise functions of the Python array API standard, and operators for them.
// Operands are broadcast together; a host number takes the tensor's type where it can.
#pragma once

#include "lanewise/tensor/tensor.hpp"

LANEWISE_EXPORT_BEGIN
namespace lanewise {

// A temporary operand is moved in, so that nothing keeps it from being fused away.
#define LANEWISE_DEFINE_UNARY(name, function)                                       \
  template <detail::IsTensor A>                                                     \
  Tensor name(A&& a) {                                                              \
    return detail::apply_function(detail::Function::function, static_cast<A&&>(a)); \
  }
#define LANEWISE_DEFINE_BINARY(name, function)                                     \
  template <class A, class B>                                                      \
    requires detail::TensorOperands<A, B>                                          \
  Tensor name(A&& a, B&& b) {                                                      \
    return detail::apply_function(detail::Function::function, static_cast<A&&>(a), \
                                  static_cast<B&&>(b));                            \
  }
#define LANEWISE_NAMED_UNARY(name, rule) LANEWISE_DEFINE_UNARY(name, name)
#define LANEWISE_NAMED_BINARY(name, rule) LANEWISE_DEFINE_BINARY(name, name)

/// Each is applied to every element, and means what the standard's function of this name means.
/// `erf` is the error function.
LANEWISE_DETAIL_UNARY_FUNCTIONS(LANEWISE_NAMED_UNARY)
LANEWISE_DETAIL_BINARY_FUNCTIONS(LANEWISE_NAMED_BINARY)

/// Each is another spelling of one of those functions.
LANEWISE_DEFINE_UNARY(operator-, negative)
LANEWISE_DEFINE_UNARY(operator+, positive)
LANEWISE_DEFINE_UNARY(operator~, bitwise_invert)
LANEWISE_DEFINE_UNARY(operator!, logical_not)
LANEWISE_DEFINE_BINARY(operator==, equal)
LANEWISE_DEFINE_BINARY(operator!=, not_equal)
LANEWISE_DEFINE_BINARY(operator<, less)
LANEWISE_DEFINE_BINARY(operator<=, less_equal)
LANEWISE_DEFINE_BINARY(operator>, greater)
LANEWISE_DEFINE_BINARY(operator>=, greater_equal)
LANEWISE_DEFINE_BINARY(operator&&, logical_and)
LANEWISE_DEFINE_BINARY(operator||, logical_or)

#define LANEWISE_DEFINE_OPERATOR(symbol, in_place, function)                               \
  LANEWISE_DEFINE_BINARY(operator symbol, function)                                        \
  template <detail::IsTensor A, class B>                                                   \
    requires detail::TensorOperands<A, B>                                                  \
  void operator in_place(A&& target, B&& source) {                                         \
    detail::update_in_place(target, detail::Function::function, static_cast<B&&>(source)); \
    if constexpr (!std::is_reference_v<A>) detail::require_lasting(target);                \
  }
/// `/` gives floats, and `%` has the divisor's sign. In place, the source is broadcast to the
/// target and may overlap it. The result must be of the target's kind: floats do not go into
/// integers.
LANEWISE_DEFINE_OPERATOR(+, +=, add)
LANEWISE_DEFINE_OPERATOR(-, -=, subtract)
LANEWISE_DEFINE_OPERATOR(*, *=, multiply)
LANEWISE_DEFINE_OPERATOR(/, /=, divide)
LANEWISE_DEFINE_OPERATOR(%, %=, remainder)
LANEWISE_DEFINE_OPERATOR(&, &=, bitwise_and)
LANEWISE_DEFINE_OPERATOR(|, |=, bitwise_or)
LANEWISE_DEFINE_OPERATOR(^, ^=, bitwise_xor)
LANEWISE_DEFINE_OPERATOR(<<, <<=, bitwise_left_shift)
LANEWISE_DEFINE_OPERATOR(>>, >>=, bitwise_right_shift)

#undef LANEWISE_DEFINE_OPERATOR
#undef LANEWISE_NAMED_BINARY
#undef LANEWISE_NAMED_UNARY
#undef LANEWISE_DEFINE_BINARY
#undef LANEWISE_DEFINE_UNARY

/// `if_true` where `condition` is not zero, and `if_false` elsewhere.
Tensor where(Tensor condition, detail::TensorOperand if_true, detail::TensorOperand if_false);

/// Limits `x`. The types promote as in `maximum`. `{}` leaves a side open. NaN propagates.
Tensor clip(Tensor x, std::optional<detail::TensorOperand> low,
            std::optional<detail::TensorOperand> high = {});

/// Rounds to this many decimal places, as NumPy does it: by scaling.
Tensor round(const Tensor& x, int decimals);

/// A copy with another type, converted as `cast` does in a kernel.
Tensor astype(Tensor x, DType type);
/// The same values in a tensor of their own. They are copied only if a later write needs it.
inline Tensor copy_of(const Tensor& x) { return astype(x, x.dtype()); }

}  // namespace lanewise
LANEWISE_EXPORT_END
