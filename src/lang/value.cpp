// Records the variables and operators of `Value`, with the checks that `Var` makes as it compiles.
#include "lanewise/lang/value.hpp"

#include <cmath>

#include "core/report.hpp"
#include "lanewise/lang/value_control.hpp"
#include "lang/recorder.hpp"
#include "lang/refusal.hpp"

namespace lanewise {

using detail::Handle;
using detail::Operand;
using detail::TypedOperand;

Value::Value(const Value& other) : type_(other.type_) {
  if (!other.is_declared()) return;
  // The host's containers copy and assign values freely, so only a direct copy of an element or of
  // a parameter is watched for a change that is lost.
  const bool is_watched = other.handle_.place != 0 || other.is_parameter_;
  handle_ = (is_watched ? detail::copy_variable : detail::make_variable)(other.handle_, type_);
}

Value::Value(DType type, const TypedOperand& first)
    : handle_(detail::make_variable(first.as(type), type)), type_(type) {}

// NOLINTNEXTLINE(bugprone-unhandled-self-assignment): it records a read and then a write.
Value& Value::operator=(const Value& other) & {
  if (is_declared() || other.is_declared()) assign(other);
  return *this;
}

void Value::assign(const TypedOperand& value) {
  if (is_declared()) return detail::assign(handle_, value.as(type_));
  type_ = value.typing.type;
  handle_ = detail::make_variable(value.operand, type_);
}

void Value::store(const TypedOperand& value) const { detail::store(handle(), value.as(type_)); }

Handle Value::handle() const {
  if (!is_declared()) {
    detail::refuse("an lw::Value is used before anything is assigned to it.",
                   "give it a type and a first value, as in lw::Value total(lw::float32, 0).");
  }
  return handle_;
}

DType Value::dtype() const {
  handle();
  return type_;
}

Value Value::like(detail::Number number) const {
  if (const double given = to_double(number);
      detail::is_integer(dtype()) && std::abs(given - std::trunc(given)) > 0) {
    detail::refuse(fmt::format("{} is no {}.", given, to_string(type_)),
                   "cast the value to a float type first, or round the number.");
  }
  return {detail::convert_to(detail::Op::cast, dtype(), number), type_};
}

Operand Value::operand_as(DType type, detail::Location where) const {
  return TypedOperand(*this).as(type, where);
}

Operand Value::operand_as_index(detail::Location where) const {
  if (detail::is_integer(dtype())) return handle_;
  detail::refuse(fmt::format("an index is a value of {}.", to_string(type_)),
                 "convert it with lw::cast(value, lw::int32).", where);
}

void Value::rebind(Handle handle) {
  detail::Recorder& recorder = detail::Recorder::current();
  type_ = recorder.builder.at(recorder.variable(handle)).type();
  handle_ = handle;
}

namespace detail {
namespace {

Value apply_in(DType type, Op op, const TypedOperand* given, std::size_t count) {
  const Handle result = count == 1 ? apply(op, type, given[0].operand)
                        : count == 2
                            ? apply(op, type, given[0].operand, given[1].operand)
                            : apply(op, type, given[0].operand, given[1].operand, given[2].operand);
  return {result, type};
}

}  // namespace

TypedOperand::TypedOperand(const Value& value)
    : operand(value.handle()), typing{value.dtype(), false} {}

const Operand& TypedOperand::as(DType type, Location where) const {
  if (converts_implicitly(typing.type, type)) return operand;
  refuse(fmt::format("a value of {} is used where {} is needed.", lanewise::to_string(typing.type),
                     lanewise::to_string(type)),
         type == bool_ ? "compare it, as in x != 0." : "convert it with lw::cast(value, type).",
         where);
}

DType type_under(TypeRule rule, TypedOperands operands) {
  Typing typings[3] = {};
  int count = 0;
  for (const TypedOperand& each : operands) typings[count++] = each.typing;
  const Ruling ruling = rule_in_cpp(rule, typings, count);
  switch (ruling.refusal) {
    case Refusal::none: break;
    case Refusal::bools: refuse("bool has no arithmetic.", "use lw::cast(value, lw::int32).");
    case Refusal::floats:
      refuse(fmt::format("an operation that takes integers is given {}.",
                         lanewise::to_string(ruling.type)),
             "use lw::cast, lw::bit_cast or lw::fmod.");
    case Refusal::mixed_signs:
      refuse("no integer type holds both uint64 and a signed type.", "lw::cast one side.");
  }
  return ruling.type;
}

Value convert_under(TypeRule rule, const Value& value) {
  return {type_under(rule, {value}), value};
}

Value apply_under(TypeRule rule, Op op, TypedOperands operands) {
  return apply_in(type_under(rule, operands), op, operands.begin(), operands.size());
}

Value apply_to_bools(Op op, TypedOperands operands) {
  for (const TypedOperand& each : operands) each.as(bool_);
  return apply_in(bool_, op, operands.begin(), operands.size());
}

Value compare_under(TypeRule rule, Op op, const TypedOperand& a, const TypedOperand& b) {
  return {compare(op, type_under(rule, {a, b}), a.operand, b.operand), bool_};
}

Value shift_value(Op op, const TypedOperand& value, const TypedOperand& count) {
  const DType left = type_under(TypeRule::integer, {value});
  const DType right = type_under(TypeRule::integer, {count});
  const DType type = value.typing.literal && value.typing.type == int32 ? right : left;
  return {shift(op, type, value.operand, count.operand), type};
}

Value choose_value(const Operand& condition, const TypedOperand& if_true,
                   const TypedOperand& if_false) {
  const DType type = type_under(TypeRule::common, {if_true, if_false});
  return {choose(type, condition, if_true.operand, if_false.operand), type};
}

Value bit_cast_value(const TypedOperand& value, DType type) {
  const DType from = value.typing.type;
  if (size_of(type) != size_of(from) || type == bool_ || from == bool_) {
    refuse(fmt::format("bit_cast is asked to make {} into {}.", lanewise::to_string(from),
                       lanewise::to_string(type)),
           "give two number types of one size, or use lw::cast.");
  }
  return {convert_to(Op::bit_cast, type, value.operand), type};
}

ValueRange::ValueRange(const TypedOperand& begin, const TypedOperand& end, const TypedOperand& step,
                       Location where)
    : type_(type_under(TypeRule::integer, {begin, end, step})),
      begin_(make_variable(begin.operand, type_)),
      end_(make_variable(end.operand, type_)),
      step_(step.typing.literal ? step.operand : make_variable(step.operand, type_)),
      where_(where) {}

}  // namespace detail
}  // namespace lanewise
