// Records variables, operators and questions about the launch.
#include <algorithm>

#include "core/report.hpp"
#include "lanewise/lang/vec.hpp"
#include "lang/recorder.hpp"

namespace lanewise::detail {
namespace {

bool is_negative(Number number) {
  return is_signed(number.type) && static_cast<std::int64_t>(number.bits) < 0;
}

/// Reads an operand as the type that it has.
ir::Expr read_as_is(Recorder& recorder, const Operand& operand) {
  return operand.is_literal() ? recorder.read(operand, operand.number.type)
                              : recorder.read(operand.handle);
}

template <class... Operands>
Handle apply_all(Op op, DType type, const Operands&... operands) {
  Recorder& recorder = Recorder::current();
  const bool widens =
      ((operands.is_literal() && is_too_long_for_half(operands.number, type)) || ...);
  const ir::Expr result =
      recorder.builder.apply(op, {recorder.read(operands, widens ? float32 : type)...});
  return recorder.hold(widens && result.type() != bool_ ? result.cast(type) : result);
}

}  // namespace

bool is_too_long_for_half(Number number, DType type) {
  return is_half(type) && is_integer(number.type) &&
         to_double({type, convert(number, type)}) != to_double(number);
}

void throw_bad_component(int position, int count) {
  throw ValueError(
      fmt::format("component {} is outside a vector or matrix axis of size {}.", position, count),
      fmt::format("use a position from 0 to {}.", count - 1));
}

Handle make_variable(const Operand& first, DType type) {
  Recorder& recorder = Recorder::current();
  return recorder.hold(recorder.read(first, type));
}

Handle copy_variable(const Operand& source, DType type) {
  const Handle copy = make_variable(source, type);
  Recorder& recorder = Recorder::current();
  if (!source.is_literal())
    recorder.lost.note_copy(recorder.builder.program(), copy.variable, source.handle);
  return copy;
}

Handle apply(Op op, DType type, const Operand& a) { return apply_all(op, type, a); }
Handle apply(Op op, DType type, const Operand& a, const Operand& b) {
  if (op == Op::mul || op == Op::div) {
    for (const Operand* each : {&a, &b}) Recorder::current().require_usable_factor(*each, type);
  }
  return apply_all(op, type, a, b);
}
Handle apply(Op op, DType type, const Operand& a, const Operand& b, const Operand& c) {
  return apply_all(op, type, a, b, c);
}

Handle compare(Op op, DType type, const Operand& a, const Operand& b) {
  const Operand& literal = a.is_literal() ? a : b;
  const Operand& other = a.is_literal() ? b : a;
  if (literal.is_literal() && !other.is_literal() && is_integer(type)) {
    Recorder& recorder = Recorder::current();
    const DType own = recorder.builder.at(recorder.variable(other.handle)).type();
    if (is_integer(own)) type = own;
  }
  if (!literal.is_literal() || fits(literal.number, type)) return apply(op, type, a, b);
  // The number is below or above every value of the type, which decides the comparison.
  const bool a_is_less = a.is_literal() == is_negative(literal.number);
  return make_variable(Number(op == Op::ne || (op != Op::eq && a_is_less)), bool_);
}

Handle shift(Op op, DType type, const Operand& value, const Operand& count) {
  Recorder& recorder = Recorder::current();
  ir::Expr amount = read_as_is(recorder, count);
  if (size_of(amount.type()) > size_of(type)) {
    // Narrowing must not turn a large count into a small one.
    amount = as_unsigned(amount);
    amount = min(amount, amount.like(bits_of(type)));
  }
  return recorder.hold(recorder.builder.apply(op, {recorder.read(value, type), amount.cast(type)}));
}

Handle choose(DType type, const Operand& condition, const Operand& if_true,
              const Operand& if_false) {
  Recorder& recorder = Recorder::current();
  const ir::Value test = recorder.read(condition, bool_);
  const ir::Value first = recorder.read(if_true, type);
  return recorder.hold(recorder.builder.select(test, first, recorder.read(if_false, type)));
}

Handle convert_to(Op op, DType type, const Operand& value) {
  Recorder& recorder = Recorder::current();
  if (op == Op::cast && value.is_literal())
    return recorder.hold(recorder.builder.constant(type, value.number));
  const ir::Expr source = read_as_is(recorder, value);
  // It stands between a product and a sum until `fuse_multiply_add` has passed over them.
  if (op == Op::cast && source.type() == type && is_float(type) &&
      recorder.builder.program().is_users)
    return recorder.hold(recorder.builder.emit({.op = op, .type = type, .args = {source}}));
  return recorder.hold(op == Op::cast ? source.cast(type) : source.bit_cast(type));
}

Handle launch_query(Op op, DType type, int axis, int rank, Location where) {
  Recorder& recorder = Recorder::current();
  ir::Program& program = recorder.builder.program();
  if (program.rank != 0 && program.rank != rank) {
    recorder.fail(recorder.site(where),
                  fmt::format("{} is asked for {} axes, but the launch has {} elsewhere in the "
                              "kernel or in its group size.",
                              ir::info(op).name, rank, program.rank),
                  fmt::format("write lw::{}<{}>().", ir::info(op).name, program.rank));
  }
  program.rank = rank;
  if (op == Op::group_size && program.group.rank() != 0) {
    return recorder.hold(recorder.builder.constant(type, program.group[axis]));
  }
  return recorder.hold(recorder.builder.query(op, type, axis));
}

Handle subgroup_query(Op op) {
  Recorder& recorder = Recorder::current();
  return recorder.hold(recorder.builder.query(op, int32));
}

Handle subgroup_position(Location where) {
  Recorder& recorder = Recorder::current();
  ir::Builder& builder = recorder.builder;
  builder.program().rank = std::max(builder.program().rank, 1);
  const ir::Expr position = builder.flat_local_index() / builder.query(Op::subgroup_size, int32);
  // Reading it from one lane shows the analyses that the whole subgroup agrees on it.
  return subgroup_read(recorder.hold(position), Number(0), where);
}

Handle subgroup_combine(Op op, Op combine, Handle value, Location where) {
  Recorder& recorder = Recorder::current();
  const ir::Expr operand = recorder.read(value);
  return recorder.hold(recorder.builder.emit({.op = op,
                                              .type = operand.type(),
                                              .args = {operand},
                                              .bits = static_cast<Bits>(combine),
                                              .site = recorder.site(where)}));
}

Handle subgroup_read(Handle value, const Operand& lane, Location where) {
  Recorder& recorder = Recorder::current();
  const ir::Expr operand = recorder.read(value);
  return recorder.hold(recorder.builder.emit({.op = Op::subgroup_shuffle,
                                              .type = operand.type(),
                                              .args = {operand, recorder.read(lane, int32)},
                                              .site = recorder.site(where)}));
}

Handle subgroup_vote(const Operand& condition, Location where) {
  Recorder& recorder = Recorder::current();
  ir::Builder& builder = recorder.builder;
  ir::Instr ballot{
      .op = Op::ballot,
      .type = uint32,
      .args = {recorder.read(condition, bool_), builder.query(Op::subgroup_active, int32)},
      .site = recorder.site(where)};
  const ir::Expr low = builder.emit(ballot).cast(uint64);
  ballot.bits = 1;
  return recorder.hold(builder.emit(ballot).cast(uint64) << 32 | low);
}

}  // namespace lanewise::detail
