// Atomic operations on an array element, as in `atomic_add(x[i], 1)`. Each gives the old value.
// They order accesses to that element only.
#pragma once

#include "lanewise/lang/operators.hpp"

LANEWISE_EXPORT_BEGIN
namespace lanewise {
namespace detail {

template <Atomic Kind, class Element, class Value, class Expected>
auto record_atomic(Element&& element, const Value& value, const Expected& expected) {
  using Held = std::remove_cvref_t<Element>;
  if constexpr (KernelScalars<Held>) {
    constexpr DType type = typing_of<Held>.type;
    constexpr bool on_bits =
        Kind == Atomic::bit_and || Kind == Atomic::bit_or || Kind == Atomic::bit_xor;
    if constexpr (!std::is_same_v<Element, Held>) {
      static_assert(never<Element>,
                    "lanewise: an atomic needs an element of a writable array, not a copy. Fix: "
                    "write the access in place, as in lw::atomic_add(x[i], 1), with x not an In.");
    } else if constexpr (size_of(type) < 4) {
      static_assert(never<Element>,
                    "lanewise: atomics need a 32- or 64-bit type. Fix: use a wider array.");
    } else {
      static_assert(!on_bits || !is_float(type),
                    "lanewise: this atomic takes integers. Fix: use an integer array.");
    }
    return VarOf<type>(
        atomic(Kind, element.handle(), operand_as<type>(value), operand_as<type>(expected)));
  } else {
    static_assert(never<Element>,
                  "lanewise: an atomic takes one number in an array. Fix: name it, as in "
                  "lw::atomic_add(x[0], 1) or lw::atomic_add(points[i].x, 1).");
    return I32();
  }
}

}  // namespace detail

#define LANEWISE_ATOMIC(name, kind)                                                                \
  template <class Element, detail::AnyScalar Value>                                                \
  auto name(Element&& element, const Value& value) {                                               \
    return detail::record_atomic<detail::Atomic::kind>(static_cast<Element&&>(element), value, 0); \
  }

/// Each combines the element with `value`, or replaces it, and gives the old value.
LANEWISE_ATOMIC(atomic_add, add)
LANEWISE_ATOMIC(atomic_min, min)
LANEWISE_ATOMIC(atomic_max, max)
LANEWISE_ATOMIC(atomic_exchange, exchange)
LANEWISE_ATOMIC(atomic_and, bit_and)
LANEWISE_ATOMIC(atomic_or, bit_or)
LANEWISE_ATOMIC(atomic_xor, bit_xor)

#undef LANEWISE_ATOMIC

/// Subtracts `value`, and gives the old value.
template <class Element, detail::AnyScalar Value>
auto atomic_sub(Element&& element, const Value& value) {
  using Same = std::remove_cvref_t<Element>;
  return atomic_add(static_cast<Element&&>(element), -Same(value));
}

/// Reads an element that other lanes change with atomics.
template <class Element>
auto atomic_load(Element&& element) {
  return detail::record_atomic<detail::Atomic::load>(static_cast<Element&&>(element), 0, 0);
}

/// Stores `desired` if the element has the bits of `expected`.
template <class Element, detail::AnyScalar Expected, detail::AnyScalar Desired>
auto atomic_compare_exchange(Element&& element, const Expected& expected, const Desired& desired) {
  return detail::record_atomic<detail::Atomic::compare_exchange>(static_cast<Element&&>(element),
                                                                 desired, expected);
}

}  // namespace lanewise
LANEWISE_EXPORT_END
