// The types that operations have: in C++ kernels, in Python kernels, and on tensors. Internal.
//
// An operation is typed in two steps. Its operands meet in one type, and then its rule keeps,
// changes or refuses that type. `Var<T>` takes both steps while C++ compiles, and all the others
// at run time. Python's kernels also know the values of host numbers: see src/lang/promotion.hpp.
#pragma once

#include "lanewise/core/number.hpp"

LANEWISE_EXPORT_BEGIN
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

/// The type in which the operands of a function of tensors meet. A literal takes the others' type
/// unless it is of a higher kind, as Python's numbers do in NumPy.
constexpr DType tensor_meeting_type(const Typing* operands, int count) {
  DType type = bool_;
  bool has_value = false;
  for (int k = 0; k < count; ++k) {
    if (operands[k].literal) continue;
    type = promote(type, operands[k].type);
    has_value = true;
  }
  for (int k = 0; k < count; ++k) {
    const DType own = operands[k].type;
    if (!operands[k].literal) continue;
    if (!has_value) {
      const DType common = common_typing({type, true}, {own, true}).type;
      type = common == int64 && (type == uint64 || own == uint64) ? uint64 : common;
    } else if (!converts_implicitly(own, type)) {
      type = is_float(own) ? float64 : int64;
    }
  }
  return type;
}

/// Where the operands of an operation have met.
struct Meeting {
  DType type;
  bool has_float;  // Whether an operand is one. Without that, a float type stands for no integer.
  DType default_float = float64;
};

enum class FrontEnd : std::uint8_t { cpp, python, tensors };

/// The rows of `type_table`.
enum class TypeRule : std::uint8_t {
  common,    // Any operand will do.
  test,      // The same, and the result is a bool.
  ordered,   // It gives one of its operands.
  word,      // It depends on the width of an integer.
  number,    // Arithmetic.
  counting,  // Arithmetic that NumPy also does on bools.
  integer,   // Arithmetic on integers.
  bits,      // Logic on the bits of bools or integers.
  real,      // A function of real numbers.
  quotient,  // A true division.
  logical,   // Logic on whether values are zero.
};

/// What a rule makes of a type.
enum class Treatment : std::uint8_t {
  keep,
  refuse,
  widen,  // To int32, if it is narrower.
  to_bool,
  to_default,    // To the meeting's default float.
  to_any_float,  // To the smallest float that holds it.
};

struct Treatments {
  Treatment bools, integers, floats;
};

constexpr Treatments type_table(TypeRule rule, FrontEnd front_end) {
  constexpr Treatment keep = Treatment::keep, no = Treatment::refuse, widen = Treatment::widen;
  constexpr Treatment flag = Treatment::to_bool, real = Treatment::to_default;
  constexpr Treatment least = Treatment::to_any_float;
  // clang-format off
  constexpr Treatments table[][3] = {
      // C++ kernels       Python kernels        Tensors
      {{keep, keep, keep}, {keep, keep, keep},   {keep, keep, keep}},    // common
      {{keep, keep, keep}, {keep, keep, keep},   {keep, keep, keep}},    // test
      {{no, keep, keep},   {widen, keep, keep},  {keep, keep, keep}},    // ordered
      {{no, keep, no},     {widen, keep, no},    {no, keep, no}},        // word
      {{no, widen, keep},  {widen, widen, keep}, {no, keep, keep}},      // number
      {{no, widen, keep},  {widen, widen, keep}, {keep, keep, keep}},    // counting
      {{no, widen, no},    {widen, widen, no},   {no, keep, no}},        // integer
      {{keep, widen, no},  {keep, widen, no},    {keep, keep, no}},      // bits
      {{real, real, keep}, {real, real, keep},   {least, least, keep}},  // real
      {{real, real, keep}, {real, real, keep},   {real, real, keep}},    // quotient
      {{keep, flag, flag}, {keep, flag, flag},   {keep, flag, flag}},    // logical
  };
  // clang-format on
  return table[static_cast<int>(rule)][static_cast<int>(front_end)];
}

enum class Refusal : std::uint8_t { none, bools, floats, mixed_signs };

/// The type to which an operation converts its operands. Each front end words a refusal itself.
struct Ruling {
  DType type;
  Refusal refusal = Refusal::none;
};

constexpr Ruling rule_on(Meeting meeting, TypeRule rule, FrontEnd front_end) {
  const Treatments row = type_table(rule, front_end);
  const DType type = meeting.type;
  // uint64 and a signed type meet in float64, which a kernel takes only where it wants no integer.
  if (is_float(type) && !meeting.has_float && front_end != FrontEnd::tensors &&
      (row.integers == Treatment::keep || row.integers == Treatment::widen))
    return {type, Refusal::mixed_signs};
  switch (type == bool_ ? row.bools : is_float(type) ? row.floats : row.integers) {
    case Treatment::keep: break;
    case Treatment::refuse: return {type, type == bool_ ? Refusal::bools : Refusal::floats};
    case Treatment::widen: return {type == bool_ ? int32 : arithmetic_type(type)};
    case Treatment::to_bool: return {bool_};
    case Treatment::to_default: return {meeting.default_float};
    case Treatment::to_any_float: return {promote(type, float16)};
  }
  return {type};
}

/// The ruling on an operation of a C++ kernel.
constexpr Ruling rule_in_cpp(TypeRule rule, const Typing* operands, int count) {
  Typing typing = operands[0];
  bool has_float = is_float(typing.type);
  for (int k = 1; k < count; ++k) {
    typing = common_typing(typing, operands[k]);
    has_float = has_float || is_float(operands[k].type);
  }
  return rule_on({typing.type, has_float}, rule, FrontEnd::cpp);
}

/// The ruling on a function of tensors.
constexpr Ruling rule_on_tensors(TypeRule rule, const Typing* operands, int count) {
  return rule_on({tensor_meeting_type(operands, count), true}, rule, FrontEnd::tensors);
}

/// Whether a host integer would change on becoming a 16-bit float of this type.
bool is_too_long_for_half(Number number, DType type);

}  // namespace lanewise::detail
LANEWISE_EXPORT_END
