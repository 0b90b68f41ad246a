// For a `Value`: the functions that are more than one operation, atomics, and random numbers. The
// others are declared together with those of a `Var`.
#pragma once

#include "lanewise/lang/atomic.hpp"
#include "lanewise/lang/functions.hpp"
#include "lanewise/lang/random.hpp"

LANEWISE_EXPORT_BEGIN
namespace lanewise {
namespace detail {

enum class FloatTest : std::uint8_t { isnan, isinf, isfinite, signbit };
Value test_value(FloatTest test, const Value& x);

Value update_element(Atomic kind, Handle element, DType type, const TypedOperand& value,
                     const TypedOperand& expected);

}  // namespace detail

template <class T, class Low, class High>
  requires detail::WithValue<T, Low, High>
Value clamp(const T& value, const Low& low, const High& high) {
  return min(detail::apply_under(detail::TypeRule::ordered, detail::Op::max, {value, low}), high);
}

template <class A, class B, class C>
  requires detail::WithValue<A, B, C>
Value fma(const A& a, const B& b, const C& c) {
  return detail::apply_under(detail::TypeRule::real, detail::Op::fma, {a, b, c});
}

#define LANEWISE_TEST(name)                                \
  template <detail::IsValue X>                             \
  Value name(const X& x) {                                 \
    return detail::test_value(detail::FloatTest::name, x); \
  }
LANEWISE_TEST(isnan)
LANEWISE_TEST(isinf)
LANEWISE_TEST(isfinite)
LANEWISE_TEST(signbit)
#undef LANEWISE_TEST

#define LANEWISE_ATOMIC(name, kind)                                                               \
  template <detail::AnyOperand U>                                                                 \
  Value name(Value&& element, const U& value) {                                                   \
    return detail::update_element(detail::Atomic::kind, element.handle(), element.dtype(), value, \
                                  value);                                                         \
  }                                                                                               \
  template <detail::Scalar T, detail::IsValue U>                                                  \
  Var<T> name(Var<T>&& element, const U& value) {                                                 \
    return detail::update_element(detail::Atomic::kind, element.handle(), dtype_of<T>, value,     \
                                  value);                                                         \
  }
LANEWISE_ATOMIC(atomic_add, add)
LANEWISE_ATOMIC(atomic_min, min)
LANEWISE_ATOMIC(atomic_max, max)
LANEWISE_ATOMIC(atomic_exchange, exchange)
LANEWISE_ATOMIC(atomic_and, bit_and)
LANEWISE_ATOMIC(atomic_or, bit_or)
LANEWISE_ATOMIC(atomic_xor, bit_xor)
#undef LANEWISE_ATOMIC

template <detail::AnyOperand U>
Value atomic_sub(Value&& element, const U& value) {
  return atomic_add(static_cast<Value&&>(element), -Value(element.dtype(), value));
}
template <detail::Scalar T, detail::IsValue U>
Var<T> atomic_sub(Var<T>&& element, const U& value) {
  return atomic_add(static_cast<Var<T>&&>(element), -Value(dtype_of<T>, value));
}

Value atomic_load(Value&& element);

template <detail::AnyOperand Expected, detail::AnyOperand Desired>
Value atomic_compare_exchange(Value&& element, const Expected& expected, const Desired& desired) {
  return detail::update_element(detail::Atomic::compare_exchange, element.handle(), element.dtype(),
                                desired, expected);
}
template <detail::Scalar T, class Expected, class Desired>
  requires detail::WithValue<Expected, Desired>
Var<T> atomic_compare_exchange(Var<T>&& element, const Expected& expected, const Desired& desired) {
  return detail::update_element(detail::Atomic::compare_exchange, element.handle(), dtype_of<T>,
                                desired, expected);
}

/// These turn the bits that `philox` gives into one number. `uniform`, `normal` and `integers` do
/// the same with the position and the draw as the counter and the seed as the key, low words first.
namespace random {

/// A uniform float from 0 up to 1, and a normal one, from the bits that `philox` gives.
Value uniform_from(const Vec<U32, 4>& bits, DType type);
Value normal_from(const Vec<U32, 4>& bits, DType type);
/// From `low` through `last`, which have one integer type. `last` must not be the lesser.
Value integer_from(const Vec<U32, 4>& bits, const Value& low, const Value& last);

}  // namespace random
}  // namespace lanewise
LANEWISE_EXPORT_END
