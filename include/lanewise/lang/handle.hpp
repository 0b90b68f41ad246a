// The untyped calls that the language's templates forward to. Internal.
#pragma once

#include <cstdint>
#include <string>
#include <type_traits>

#include "lanewise/core/element.hpp"
#include "lanewise/core/number.hpp"
#include "lanewise/core/shape.hpp"
#include "lanewise/ir/op.hpp"

namespace lanewise::detail {

/// A place in the user's source. As a default argument, `here()` is the caller's.
struct Location {
  const char* file = "";
  int line = 0;

  static Location here(const char* file = __builtin_FILE(), int line = __builtin_LINE()) {
    return {file, line};
  }
};

/// A variable of the kernel that is being recorded.
struct Handle {
  std::uint32_t variable = 0;
  std::uint32_t recording = 0;
  std::uint32_t place = 0;  // If it is an element as `x[i]` gave it: its load, plus 1.
};

struct ArrayHandle {
  int array = 0;
  std::uint32_t recording = 0;
};

/// A variable, or a host number.
struct Operand {
  Handle handle;
  Number number;

  Operand() = default;
  Operand(Handle variable) : handle(variable) {}
  Operand(Number literal) : number(literal) {}
  bool is_literal() const { return handle.recording == 0; }
};

/// What promotion needs to know about an operand.
struct Typing {
  DType type;
  bool literal;
};

/// The type in which two operands meet. A literal takes the other's type where it converts.
constexpr Typing common_typing(Typing a, Typing b) {
  if (a.literal == b.literal) {
    // Two host numbers meet as they do in C++.
    if (a.literal && is_float(a.type) != is_float(b.type)) return is_float(a.type) ? a : b;
    return {promote(a.type, b.type), a.literal};
  }
  if (a.literal) return common_typing(b, a);
  return {converts_implicitly(b.type, a.type) ? a.type : b.type, false};
}

Handle make_variable(const Operand& first, DType type);
void assign(Handle target, const Operand& value);
/// Stores to the element that `element` was loaded from.
void store(Handle element, const Operand& value);

/// Converts the operands to `type` and applies `op`.
Handle apply(Op op, DType type, const Operand& a);
Handle apply(Op op, DType type, const Operand& a, const Operand& b);
Handle apply(Op op, DType type, const Operand& a, const Operand& b, const Operand& c);
/// The same, but a host integer need not fit the type.
Handle compare(Op op, DType type, const Operand& a, const Operand& b);
/// The same, but the count may have any integer type.
Handle shift(Op op, DType type, const Operand& value, const Operand& count);
Handle choose(DType type, const Operand& condition, const Operand& if_true,
              const Operand& if_false);
/// `op` is `cast` or `bit_cast`.
Handle convert_to(Op op, DType type, const Operand& value);

/// Asks for a position or size on one axis of a launch of rank `rank`.
Handle launch_query(Op op, DType type, int axis, int rank, Location where);
Handle subgroup_query(Op op);
Handle subgroup_position(Location where);
Handle subgroup_combine(Op op, Op combine, Handle value, Location where);
Handle subgroup_read(Handle value, const Operand& lane, Location where);
Handle subgroup_vote(const Operand& condition, Location where);
Handle group_combine(Op combine, GroupPart part, Handle value, Location where);

/// Each `begin_` opens a block, which `end_block` closes. `begin_if` names its statement.
Handle begin_if(const Operand& condition, Location where);
void begin_else(Handle branch);
void begin_loop(Location where);
/// Gives the counter.
Handle begin_range(DType type, Handle begin, Handle end, const Operand& step, Location where);
void end_block();
/// Records that host code has jumped out of the loop of `counter`.
void abandon_range(Handle counter) noexcept;
/// `op` is `break_`, `continue_`, `return_` or `barrier`.
void statement(Op op, Location where);
void record_check(const Operand& condition, const std::string& message, Location where);
void record_print(const std::string& format, const Operand* values, int count, Location where);

ArrayHandle parameter_array(int position);
Handle parameter_value(int position, int field);
ArrayHandle declare_array(Role role, const ElementType& element, int rank, const Shape& shape,
                          bool zeroed, Location where);
Handle array_shape(ArrayHandle array, int axis, DType type);
/// Loads every field of one element.
void load(ArrayHandle array, const Operand* indices, Location where, Handle* fields);
Handle atomic(Atomic kind, Handle element, const Operand& value, const Operand& expected);

template <class...>
inline constexpr bool never = false;

}  // namespace lanewise::detail
