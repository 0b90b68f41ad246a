#include "tensor/emit/functions.hpp"

#include "lang/complex_math.hpp"
#include "lang/elementwise.hpp"
#include "lang/recorder.hpp"

namespace lanewise::detail::tensor {
namespace {

/// Of 8- and 16-bit integers, in float32, which vectors can divide. Half a step towards the
/// divisor's side keeps the quotient away from whole numbers by far more than its error.
Value divide_short(Function function, const Value& a, const Value& b) {
  const Value divisor = cast(b, float32);
  const Value half = select(b < 0, divisor.like(-0.5), divisor.like(0.5));
  const Value below = (cast(a, float32) + half) * (divisor.like(1) / divisor) - divisor.like(0.5);
  // The sum rounds it, and has it in its low bits.
  const Value quotient = bit_cast(below + divisor.like(0x1.8p23), int32);
  const Value result =
      function == Function::remainder ? cast(a, int32) - quotient * cast(b, int32) : quotient;
  return cast(result, a.dtype()) & select(b == 0, a.like(0), a.like(~Bits{0}));
}

Value part_of_complex(const Step& step, std::span<const Value* const> parts) {
  Recorder& recorder = Recorder::current();
  const auto operand = [&](std::span<const Value* const> pair) {
    return ComplexExpr{recorder.read(pair[0]->handle()), recorder.read(pair[1]->handle())};
  };
  const ComplexExpr a = operand(parts.first(2)), b = operand(parts.last(2));
  const ComplexExpr result = emit_complex(step.function, a, b);
  return {recorder.hold(step.item == 0 ? result.re : result.im), step.type};
}

}  // namespace

Value apply(const Step& step, std::span<const Value* const> operands) {
  if (is_complex(step.operand_type)) return part_of_complex(step, operands);
  const auto operand = [&](int k) { return cast(*operands[k], step.operand_type); };
  if (step.function == Function::convert) return operand(0);
  if (step.function > Function::convert) {
    Recorder& recorder = Recorder::current();
    const ir::Expr base[] = {recorder.read(operand(0).handle())};
    return {recorder.hold(emit_function(step.function, base)), step.operand_type};
  }
  if (step.function == Function::where)
    return select(cast(*operands[0], bool_), operand(1), operand(2));
  if (operands.size() == 1) return apply_elementwise(step.function, operand(0));
  const Value first = operand(0), second = operand(1);
  const bool divides =
      step.function == Function::floor_divide || step.function == Function::remainder;
  if (divides && is_integer(step.operand_type) && size_of(step.operand_type) < 4)
    return divide_short(step.function, first, second);
  return apply_elementwise(step.function, first, second);
}

}  // namespace lanewise::detail::tensor
