#include "tensor/emit/functions.hpp"

#include <limits>

namespace lanewise::detail::tensor {
namespace {

/// With the special cases of `pow`, and at least its accuracy.
Value short_power(Function function, const Value& x) {
  if (function == Function::half_power) {
    const Value infinity = x.like(std::numeric_limits<double>::infinity());
    return select(x == -infinity, infinity, abs(sqrt(x)));
  }
  const Value square = x * x;
  const Value lost = fma(x, x, -square);
  const bool is_cube = function == Function::third_power;
  const Value factor = is_cube ? x : square;
  const Value plain = square * factor;
  return select(isfinite(plain), fma(square, factor, is_cube ? lost * x : lost * (square + square)),
                plain);
}

}  // namespace

Value apply(const Step& step, std::span<const Value* const> operands) {
  const auto operand = [&](int k) { return cast(*operands[k], step.operand_type); };
  if (step.function == Function::convert) return operand(0);
  if (step.function > Function::convert)
    return short_power(step.function, cast(operand(0), promote(step.operand_type, float32)));
  if (step.function == Function::where)
    return select(cast(*operands[0], bool_), operand(1), operand(2));
  if (operands.size() == 1) return apply_elementwise(step.function, operand(0));
  // Only 32-bit division by a parameter becomes a product.
  const bool divides =
      step.function == Function::floor_divide || step.function == Function::remainder;
  const bool widens = divides && is_integer(step.operand_type) && size_of(step.operand_type) < 4;
  const DType type = !widens ? step.operand_type : is_signed(step.operand_type) ? int32 : uint32;
  const Value first = cast(operand(0), type);
  return apply_elementwise(step.function, first, cast(operand(1), type));
}

}  // namespace lanewise::detail::tensor
