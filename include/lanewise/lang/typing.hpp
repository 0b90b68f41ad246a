// The types that a kernel's operations have, in C++ and in Python. Internal.
#pragma once

#include "lanewise/core/number.hpp"

namespace lanewise::detail {

/// What promotion needs to know about an operand.
struct Typing {
  DType type;
  bool literal;
};

/// Arithmetic on 8- and 16-bit integers is done in int32, as in C++.
constexpr DType arithmetic_type(DType type) {
  return is_integer(type) && size_of(type) < 4 ? int32 : type;
}

/// The type in which a kernel's value meets a host number. That takes the value's type, unless it
/// is a float beside an integer, or an integer of a wider type, which must keep its value.
constexpr DType type_beside_literal(DType value, DType literal) {
  if (is_float(value) || literal == bool_) return value;
  if (is_float(literal)) return size_of(value) == 8 ? float64 : literal;
  if (value == bool_) return literal;
  if (size_of(literal) <= size_of(value)) return value;
  return is_unsigned(value) ? literal : signed_of_size(size_of(literal));
}

/// The type in which two operands meet.
constexpr Typing common_typing(Typing a, Typing b) {
  if (a.literal && !b.literal) return common_typing(b, a);
  if (!a.literal)
    return {b.literal ? type_beside_literal(a.type, b.type) : promote(a.type, b.type), false};
  // Two host numbers meet as they do in C++, except that a negative one stays negative.
  if (is_float(a.type) != is_float(b.type)) return is_float(a.type) ? a : b;
  const DType type = promote(a.type, b.type);
  return {is_float(type) && !is_float(a.type) ? int64 : type, true};
}

/// Whether a host integer would change on becoming a 16-bit float of this type.
bool is_too_long_for_half(Number number, DType type);

}  // namespace lanewise::detail
