// Atomic operations on an array element, as in `atomic_add(x[i], 1)`. Each gives the old value.
// They order accesses to that element only.
#pragma once

#include "lanewise/lang/operators.hpp"

namespace lanewise {
namespace detail {

template <class Element, class Value, class Expected>
auto record_atomic(Atomic kind, Element&& element, const Value& value, const Expected& expected) {
  static_assert(!std::is_reference_v<Element> && !std::is_const_v<Element>,
                "lanewise: an atomic needs an element of a writable array, not a copy. Fix: write "
                "the access in place, as in lw::atomic_add(x[i], 1), with x not an In.");
  constexpr DType type = typing_of<std::remove_cvref_t<Element>>.type;
  static_assert(size_of(type) >= 4,
                "lanewise: atomics need a 32- or 64-bit type. Fix: use a wider array.");
  return VarOf<type>(
      atomic(kind, element.handle(), operand_as<type>(value), operand_as<type>(expected)));
}

}  // namespace detail

#define LANEWISE_ATOMIC(name, kind, takes_floats)                                                  \
  template <class Element, detail::AnyScalar Value>                                                \
  auto name(Element&& element, const Value& value) {                                               \
    static_assert(                                                                                 \
        (takes_floats) || !detail::is_float(detail::typing_of<std::remove_cvref_t<Element>>.type), \
        "lanewise: this atomic takes integers. Fix: use an integer array.");                       \
    return detail::record_atomic(detail::Atomic::kind, static_cast<Element&&>(element), value, 0); \
  }

LANEWISE_ATOMIC(atomic_add, add, true)
LANEWISE_ATOMIC(atomic_min, min, true)
LANEWISE_ATOMIC(atomic_max, max, true)
LANEWISE_ATOMIC(atomic_exchange, exchange, true)
LANEWISE_ATOMIC(atomic_and, bit_and, false)
LANEWISE_ATOMIC(atomic_or, bit_or, false)
LANEWISE_ATOMIC(atomic_xor, bit_xor, false)

#undef LANEWISE_ATOMIC

template <class Element, detail::AnyScalar Value>
auto atomic_sub(Element&& element, const Value& value) {
  using Same = std::remove_cvref_t<Element>;
  return atomic_add(static_cast<Element&&>(element), -Same(value));
}

template <class Element>
auto atomic_load(Element&& element) {
  return detail::record_atomic(detail::Atomic::load, static_cast<Element&&>(element), 0, 0);
}

/// Stores `desired` if the element has the bits of `expected`.
template <class Element, detail::AnyScalar Expected, detail::AnyScalar Desired>
auto atomic_compare_exchange(Element&& element, const Expected& expected, const Desired& desired) {
  return detail::record_atomic(detail::Atomic::compare_exchange, static_cast<Element&&>(element),
                               desired, expected);
}

}  // namespace lanewise
