#include "lang/promotion.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

namespace lanewise::detail {
namespace {

DType python_meeting_type(std::span<const TypedOperand> operands) {
  // The kernel's values come first, because a host integer widens them only if it must.
  std::vector<TypedOperand> ordered(operands.begin(), operands.end());
  std::ranges::stable_partition(ordered,
                                [](const TypedOperand& each) { return !each.typing.literal; });
  Typing typing = ordered[0].typing;
  for (const auto& [operand, own] : ordered) {
    const bool is_whole = own.literal && !typing.literal && is_integer(own.type);
    if (is_whole && is_too_long_for_half(operand.number, typing.type)) {
      typing.type = float32;
    } else if (!is_whole || !is_integer(typing.type)) {
      typing = common_typing(typing, own);
    } else if (!fits(operand.number, typing.type)) {
      const bool is_negative_beside_unsigned = typing.type == uint32 && own.type == int32;
      typing = common_typing(typing, {is_negative_beside_unsigned ? int64 : own.type, true});
    }
  }
  // Among host integers alone, one of 2^63 or more decides.
  const auto fits_unsigned = [](const TypedOperand& each) {
    return fits(each.operand.number, uint64);
  };
  const auto needs_unsigned = [](const TypedOperand& each) { return each.typing.type == uint64; };
  if (typing.literal && typing.type == int64 && std::ranges::all_of(operands, fits_unsigned) &&
      std::ranges::any_of(operands, needs_unsigned))
    return uint64;
  return typing.type;
}

void round_beside(const TypedOperand& other, TypedOperand& number, double (*round)(double)) {
  if (!number.typing.literal || !is_float(number.typing.type) || !is_integer(other.typing.type))
    return;
  const double whole = round(to_double(number.operand.number));
  if (std::abs(whole) < 0x1p63) {
    number = {Number(static_cast<std::int64_t>(whole)), {other.typing.type, true}};
  } else {
    number.operand = Number(whole);
  }
}

}  // namespace

const FunctionInfo& function_info(Function function) {
  static constexpr FunctionInfo table[] = {
#define LANEWISE_FUNCTION_ROW(name, rule) {#name, TypeRule::rule},
      LANEWISE_DETAIL_UNARY_FUNCTIONS(LANEWISE_FUNCTION_ROW)
          LANEWISE_DETAIL_BINARY_FUNCTIONS(LANEWISE_FUNCTION_ROW)
#undef LANEWISE_FUNCTION_ROW
  };
  return table[static_cast<int>(function)];
}

TypedOperand python_literal(Number number, DType default_float) {
  if (is_float(number.type)) return {number, {default_float, true}};
  if (number.type == bool_) return {number, {bool_, true}};
  const DType type = fits(number, int32) ? int32 : fits(number, int64) ? int64 : uint64;
  return {Number(type, number.bits), {type, true}};
}

Ruling rule_in_python(TypeRule rule, std::span<const TypedOperand> operands, DType default_float) {
  Meeting meeting{python_meeting_type(operands), false, default_float};
  for (const TypedOperand& each : operands) {
    meeting.has_float = meeting.has_float || is_float(each.typing.type);
    if (size_of(each.typing.type) == 8) meeting.default_float = float64;
  }
  return rule_on(meeting, rule, FrontEnd::python);
}

void make_comparable(Op op, TypedOperand& left, TypedOperand& right) {
  const auto up = +[](double x) { return std::ceil(x); };
  const auto down = +[](double x) { return std::floor(x); };
  // Nothing equals a fraction, as nothing equals NaN.
  const auto exactly = +[](double x) { return x == std::floor(x) ? x : std::nan(""); };
  const bool orders = op == Op::lt || op == Op::le;
  round_beside(right, left, !orders ? exactly : op == Op::lt ? down : up);
  round_beside(left, right, !orders ? exactly : op == Op::lt ? up : down);
}

}  // namespace lanewise::detail
