#include "lang/elementwise.hpp"

#include <limits>
#include <numbers>
#include <optional>

#include "core/report.hpp"
#include "ir/slope_marks.hpp"
#include "lanewise/lang/elementwise.hpp"
#include "lang/refusal.hpp"

namespace lanewise::detail {
namespace {

using ir::Expr;

/// By squaring. A negative power gives the true value, truncated.
Expr integer_power(Expr base, Expr exponent) {
  ir::Builder& out = *base.builder;
  const Expr one = base.like(1);
  const Expr result = out.variable(one);
  const Expr factor = out.variable(base);
  const Expr negative = exponent < 0;
  const Expr left = out.variable(select(negative, exponent & 1, exponent));
  const auto take_bit = [&](Expr bits) {
    const Expr square = out.get(factor);
    out.set(result, out.get(result) * select((bits & 1) != 0, square, one));
    out.set(factor, square * square);
    out.set(left, bits >> 1);
  };
  if (out.program().tiled) {
    // The elements of a tile cannot leave a loop one by one.
    out.for_(out.constant(int32, 0), out.constant(int32, bits_of(base.type())),
             [&](Expr) { take_bit(out.get(left)); });
  } else {
    out.loop([&] {
      out.break_if(out.get(left) == 0);
      take_bit(out.get(left));
    });
  }
  return select(negative & (call(Op::abs, base) != one), base.like(0), out.get(result));
}

/// Python's `divmod` for floats: the remainder is exact, and has the divisor's sign.
Expr float_divmod(Function function, Expr a, Expr b) {
  const Expr zero = a.like(0);
  const Expr truncated = call(Op::fmod, a, b);
  const Expr adjusts = (truncated != zero) & ((truncated < zero) != (b < zero));
  if (function == Function::remainder)
    return select(truncated == zero, with_slope_of(call(Op::copysign, zero, b), truncated),
                  select(adjusts, truncated + b, truncated));
  // The division is a whole number but for its rounding.
  const Expr whole = call(Op::rint, (a - truncated) / b - adjusts.cast(a.type()));
  return select(b == zero, a / b, select(whole == zero, call(Op::copysign, zero, a / b), whole));
}

Expr next_after(Expr from, Expr towards) {
  const Expr bits = as_unsigned(from);
  const Expr sign = bits.like(1) << (bits_of(bits.type()) - 1);
  const Expr from_zero = (as_unsigned(towards) & sign) | 1;
  const Expr grows = (from < towards) == (from > from.like(0));
  const Expr next = select((bits & ~sign) == 0, from_zero, select(grows, bits + 1, bits - 1))
                        .bit_cast(from.type());
  return select(is_nan(from), from, select(is_nan(towards) | (from == towards), towards, next));
}

Expr is_infinite(Expr x) {
  return (as_unsigned(x) << 1) ==
         (as_unsigned(x.like(std::numeric_limits<double>::infinity())) << 1);
}

/// Equal infinities have no difference. At a tie, the slopes are those of the first terms of a
/// series.
Expr log_of_sum(Expr a, Expr b) {
  const Expr gap = select(is_infinite(a), a.like(0), a - b);
  const Expr series = (a + b) * a.like(0.5) + gap * gap * a.like(0.125);
  return select(a == b, with_slope_of(a + a.like(std::numbers::ln2), series),
                max(a, b) + call(Op::log1p, call(Op::exp, -call(Op::abs, a - b))));
}

std::optional<Expr> emit_for_floats(Function function, Expr a, Expr b) {
  const bool composite = function == Function::floor_divide || function == Function::remainder ||
                         function == Function::logaddexp;
  if (composite && is_half(a.type()))
    return emit_for_floats(function, a.cast(float32), b.cast(float32)).value_or(a).cast(a.type());
  switch (function) {
    case Function::floor_divide:
    case Function::remainder: return float_divmod(function, a, b);
    case Function::logaddexp: return log_of_sum(a, b);
    case Function::nextafter: return with_slope_of(next_after(a, b), a);
    case Function::reciprocal: return a.like(1) / a;
    case Function::isinf: return is_infinite(a);
    case Function::isfinite: return ~(is_infinite(a) | is_nan(a));
    case Function::signbit: return a.bit_cast(signed_of_size(size_of(a.type()))) < 0;
    case Function::sign:
      return select(is_nan(a), a, (a > 0).cast(a.type()) - (a < 0).cast(a.type()));
    default: return std::nullopt;
  }
}

std::optional<Expr> emit_for_integers(Function function, Expr a, Expr b) {
  switch (function) {
    case Function::ceil:
    case Function::floor:
    case Function::round:
    case Function::trunc: return a;
    case Function::isnan:
    case Function::isinf: return a.builder->boolean(false);
    case Function::isfinite: return a.builder->boolean(true);
    case Function::signbit: return a < 0;
    case Function::sign: return (a > 0).cast(a.type()) - (a < 0).cast(a.type());
    case Function::pow: return integer_power(a, b);
    default: return std::nullopt;
  }
}

Value apply_to_values(Function function, TypedOperands values) {
  const auto [name, rule] = function_info(function);
  Typing typings[2] = {};
  int count = 0;
  for (const TypedOperand& value : values) typings[count++] = value.typing;
  const Ruling ruling = rule_on_tensors(rule, typings, count);
  if (ruling.refusal != Refusal::none) {
    refuse(fmt::format("{} does not take {}.", name, lanewise::to_string(ruling.type)),
           "convert the operands with lw::cast.");
  }
  Recorder& recorder = Recorder::current();
  std::vector<Expr> operands;
  for (const TypedOperand& value : values)
    operands.push_back(recorder.read(value.operand.handle).cast(ruling.type));
  Expr result = emit_function(function, operands);
  // With an infinity the array API standard differs from Python, which Python's kernels follow.
  if (function == Function::floor_divide && is_float(ruling.type)) {
    result = select(is_infinite(operands[0]) | is_infinite(operands[1]),
                    ir::without_slope(operands[0] / operands[1]), result);
  }
  return {recorder.hold(result), result.type()};
}

/// For the exponents 0.5, 3 and 4. The last two add back what the square's rounding lost.
Expr emit_short_power(Function function, Expr given) {
  const Expr x = given.cast(promote(given.type(), float32));
  const Expr infinity = x.like(std::numeric_limits<double>::infinity());
  if (function == Function::half_power) {
    const Expr root = call(Op::sqrt, x);
    return ir::with_slope_of(select(x == -infinity, infinity, call(Op::abs, root)), root)
        .cast(given.type());
  }
  const auto fma = [&](Expr a, Expr b, Expr c) { return x.builder->apply(Op::fma, {a, b, c}); };
  const Expr square = x * x, lost = fma(x, x, -square);
  const bool is_cube = function == Function::third_power;
  const Expr factor = is_cube ? x : square, plain = square * factor;
  const Expr mended = fma(square, factor, lost * (is_cube ? x : square * 2));
  return ir::with_slope_of(select(call(Op::abs, plain) < infinity, mended, plain), plain)
      .cast(given.type());
}

}  // namespace

std::optional<Function> short_power(double exponent, DType type) {
  constexpr std::pair<double, Function> all[] = {
      {2, Function::square},       {1, Function::positive},    {-1, Function::reciprocal},
      {0.5, Function::half_power}, {3, Function::third_power}, {4, Function::fourth_power}};
  for (const auto& [own, function] : std::span(all).first(is_float(type) ? std::size(all) : 2)) {
    if (exponent == own) return function;
  }
  return std::nullopt;
}

std::optional<Op> direct_op(Function function) {
  switch (function) {
#define LANEWISE_SAME(name) \
  case Function::name: return Op::name
    // clang-format off
    LANEWISE_SAME(abs); LANEWISE_SAME(ceil); LANEWISE_SAME(floor); LANEWISE_SAME(trunc);
    LANEWISE_SAME(acos); LANEWISE_SAME(acosh); LANEWISE_SAME(asin); LANEWISE_SAME(asinh);
    LANEWISE_SAME(atan); LANEWISE_SAME(atanh); LANEWISE_SAME(cos); LANEWISE_SAME(cosh);
    LANEWISE_SAME(sin); LANEWISE_SAME(sinh); LANEWISE_SAME(tan); LANEWISE_SAME(tanh);
    LANEWISE_SAME(exp); LANEWISE_SAME(expm1); LANEWISE_SAME(log); LANEWISE_SAME(log1p);
    LANEWISE_SAME(log2); LANEWISE_SAME(log10); LANEWISE_SAME(sqrt); LANEWISE_SAME(erf);
    LANEWISE_SAME(add); LANEWISE_SAME(atan2); LANEWISE_SAME(copysign); LANEWISE_SAME(hypot);
    LANEWISE_SAME(pow);
    // clang-format on
#undef LANEWISE_SAME
    case Function::negative: return Op::neg;
    case Function::round: return Op::rint;
    case Function::isnan: return Op::is_nan;
    case Function::subtract: return Op::sub;
    case Function::multiply: return Op::mul;
    case Function::divide: return Op::div;
    case Function::floor_divide: return Op::floor_div;
    case Function::remainder: return Op::floor_mod;
    case Function::maximum: return Op::max;
    case Function::minimum: return Op::min;
    case Function::bitwise_invert:
    case Function::logical_not: return Op::bit_not;
    case Function::bitwise_and:
    case Function::logical_and: return Op::bit_and;
    case Function::bitwise_or:
    case Function::logical_or: return Op::bit_or;
    case Function::bitwise_xor:
    case Function::logical_xor: return Op::bit_xor;
    case Function::bitwise_left_shift: return Op::shl;
    case Function::bitwise_right_shift: return Op::shr;
    case Function::equal: return Op::eq;
    case Function::not_equal: return Op::ne;
    case Function::less: return Op::lt;
    case Function::less_equal: return Op::le;
    default: return std::nullopt;
  }
}

Value apply_elementwise(Function function, const Value& a) {
  return apply_to_values(function, {a});
}

Value apply_elementwise(Function function, const Value& a, const Value& b) {
  return apply_to_values(function, {a, b});
}

Expr emit_function(Function function, std::span<const Expr> operands) {
  const Expr a = operands.front();
  const Expr b = operands.back();
  if (function > Function::convert) return emit_short_power(function, a);
  const TypeRule rule = function_info(function).rule;
  if (a.type() == bool_ && rule != TypeRule::bits && rule != TypeRule::logical) {
    const Expr numbers[] = {a.cast(int32), b.cast(int32)};
    return emit_function(function, std::span(numbers).first(operands.size())).cast(bool_);
  }
  if (const std::optional<Expr> special =
          is_float(a.type()) ? emit_for_floats(function, a, b) : emit_for_integers(function, a, b))
    return *special;
  if (const std::optional<Op> op = direct_op(function))
    return operands.size() == 1 ? call(*op, a) : call(*op, a, b);
  switch (function) {
    case Function::positive: return a;
    case Function::square: return a * a;
    case Function::greater: return a > b;
    case Function::greater_equal: return a >= b;
    default: internal_error(fmt::format("{} has no code", function_info(function).name));
  }
}

}  // namespace lanewise::detail
