#include <cmath>

#include "passes/division.hpp"
#include "passes/passes.hpp"

namespace lanewise::detail::passes {
namespace {

Expr integer(Expr like, Bits bits) { return like.like(Number(like.type(), bits)); }

Expr divide(Op op, Expr a, Expr b) {
  ir::Builder& out = *a.builder;
  const Expr by_zero = b == 0;
  Expr unsafe = by_zero;
  if (is_signed(a.type())) {
    const Expr lowest = a == integer(a, lowest_bits(a.type()));
    unsafe = ((b == -1) & lowest) | by_zero;
  }
  // Dividing by 1 instead gives MIN for MIN / -1, and a remainder of 0 in both cases.
  const Expr divisor = out.select(unsafe, b.like(1), b);
  const Expr quotient = out.select(by_zero, a.like(0), a / divisor);
  return finish_division(op, quotient, a % divisor, b);
}

Expr shift(Op op, Expr value, Expr count) {
  ir::Builder& out = *value.builder;
  const Expr last = value.like(bits_of(value.type()) - 1);
  const Expr fits = as_unsigned(count) < bits_of(value.type());
  const Expr shifted = out.apply(op, {value, out.select(fits, count, last)});
  return op == Op::shr && is_signed(value.type()) ? shifted
                                                  : out.select(fits, shifted, value.like(0));
}

Expr saturate(Expr value, DType type) {
  ir::Builder& out = *value.builder;
  const double limit = std::ldexp(1.0, bits_of(type) - (is_signed(type) ? 1 : 0));
  const Expr high = value >= value.like(limit);
  const Expr low = value <= value.like(is_signed(type) ? -limit : 0);
  const Expr nan = is_nan(value);
  const Expr zero = value.like(0);
  const Expr inside = out.select(high | low | nan, zero, value).cast(type);
  const Expr above_low = out.select(low, integer(inside, lowest_bits(type)), inside);
  const Expr clamped = out.select(high, integer(inside, highest_bits(type)), above_low);
  return out.select(nan, inside, clamped);  // Some drivers let NaN pass a comparison.
}

/// A bit operation on an 8- or 16-bit type, done in 32 bits.
Expr promote_bits(const Instr& instr, ir::Builder& out) {
  const int width = bits_of(instr.type);
  if (instr.op == Op::mul_high) {
    const DType wide = is_signed(instr.type) ? int32 : uint32;
    const Expr left = out.at(instr.args[0]).cast(wide);
    return (left * out.at(instr.args[1]).cast(wide) >> width).cast(instr.type);
  }
  const Expr word = as_unsigned(out.at(instr.args[0])).cast(uint32);
  Expr result = out.apply(instr.op, {instr.op == Op::countr_zero ? word | 1 << width : word});
  if (instr.op == Op::countl_zero) result = result - (32 - width);
  if (instr.op == Op::reverse_bits) result = result >> (32 - width);
  return result.cast(instr.type);
}

}  // namespace

Expr finish_division(Op op, Expr quotient, Expr remainder, Expr divisor) {
  const bool wants_quotient = op == Op::div || op == Op::floor_div;
  if (op == Op::div || op == Op::rem || !is_signed(divisor.type()))
    return wants_quotient ? quotient : remainder;
  const Expr zero = divisor.like(0);
  const Expr inexact = remainder != zero;
  const Expr too_high = ((remainder ^ divisor) < zero) & inexact;
  return wants_quotient ? quotient - too_high.cast(divisor.type())
                        : remainder + divisor.builder->select(too_high, divisor, zero);
}

Program define_arithmetic(const Program& program, const Context& context) {
  return expand_each(program, [&](ir::Builder& out, const Instr& instr) -> Value {
    if (!ir::is_arithmetic(instr.op)) return ir::no_value;
    const Expr a = out.at(instr.args.front());
    const Expr b = out.at(instr.args.back());
    switch (instr.op) {
      case Op::div:
      case Op::rem:
      case Op::floor_div:
      case Op::floor_mod: return is_float(instr.type) ? ir::no_value : divide(instr.op, a, b).value;
      case Op::shl:
      case Op::shr: return shift(instr.op, a, b);
      case Op::cast:
        if (context.target.saturates_floats && a.type() == float32 && size_of(instr.type) == 4)
          return ir::no_value;
        return is_float(a.type()) && is_integer(instr.type) ? saturate(a, instr.type).value
                                                            : ir::no_value;
      case Op::mul_high:
      case Op::popcount:
      case Op::countl_zero:
      case Op::countr_zero:
      case Op::reverse_bits:
        return size_of(instr.type) < 4 ? promote_bits(instr, out).value : ir::no_value;
      default: return ir::no_value;
    }
  });
}

}  // namespace lanewise::detail::passes
