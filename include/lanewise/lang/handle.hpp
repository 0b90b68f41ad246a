// The untyped calls that the language's templates forward to. Internal.
#pragma once

#include <cstdint>
#include <string>
#include <type_traits>

#include "lanewise/core/element.hpp"
#include "lanewise/core/shape.hpp"
#include "lanewise/ir/op.hpp"
#include "lanewise/lang/typing.hpp"

LANEWISE_EXPORT_BEGIN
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
  /// If it stands for something that can be stored to: the load of `x[i]`, plus 1, or `component`.
  std::uint32_t place = 0;

  static constexpr std::uint32_t component = ~std::uint32_t{0};  // `v[k]`, with a lane's `k`.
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

/// How much has been recorded. As an argument, it tells when C++ evaluated that argument.
struct Moment {
  Moment();
  std::uint32_t instructions;
};

Handle make_variable(const Operand& first, DType type);
/// The same for a C++ copy, which must not be changed and then never used.
Handle copy_variable(const Operand& source, DType type);
/// Sets a variable. If it stands for an element, it also stores to that.
void assign(Handle target, const Operand& value);
/// Stores to the element or component that `element` stands for.
void store(Handle element, const Operand& value);
/// Room for the `Var` that stands for an element, until the recording ends.
void* element_storage(std::size_t bytes);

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
/// `left && right` or `left || right`. What was recorded since `left_done` belongs to the right.
Handle short_circuit(Op op, const Operand& left, Moment left_done, const Operand& right,
                     Location where);
/// Refuses a side effect in the arms of a `select`, given when its condition and its last argument
/// were evaluated.
void require_pure_arms(const Operand& condition, Moment condition_done, Moment last,
                       Location where);
/// `op` is `cast` or `bit_cast`.
Handle convert_to(Op op, DType type, const Operand& value);

/// One of `count` items with `fields` scalars each, which can also be stored to.
void pick(const Handle* items, int count, int fields, const Operand& index, Location where,
          Handle* result);

/// Functions of a vector, or of a square matrix by rows. None overflows or underflows on the way.
enum class Linear : std::uint8_t { length, normalize, determinant, inverse };
/// The results have `type`. There is one, or one for each component.
void apply_linear(Linear function, DType type, const Operand* components, int count,
                  Handle* results);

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
/// Has the branch refused at the end, if it has done nothing in either arm.
void require_statements(Handle branch);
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
LANEWISE_EXPORT_END
