#include "tensor/kernel_space.hpp"

namespace lanewise::detail::tensor {

Value compute_step(Function function, DType operand_type, const std::vector<Value>& operands) {
  if (function == Function::position) return AnyLanes(1, operand_type).index();
  const bool chooses = function == Function::where;
  const Value first = cast(operands[0], chooses ? bool_ : operand_type);
  if (function == Function::convert) return first;
  if (operands.size() == 1) return apply_elementwise(function, first);
  const Value second = cast(operands[1], operand_type);
  if (!chooses) return apply_elementwise(function, first, second);
  return select(first, second, cast(operands[2], operand_type));
}

Value KernelSpace::read(int k, Position position) const {
  if ((repeating >> k & 1) != 0) position.back() = 0;
  return input(k)[position];
}

Value KernelSpace::evaluate_with(const std::function<Value(int)>& read_input) const {
  std::vector<Value> values;
  const auto compute = [&](const Step& step) {
    if (step.function == Function::array) return read_input(step.operands[0]);
    if (step.function == Function::scalar) return scalars[step.operands[0]];
    std::vector<Value> operands;
    operands.reserve(step.operands.size());
    for (const int operand : step.operands) operands.push_back(values[operand]);
    return compute_step(step.function, step.operand_type, operands);
  };
  values.reserve(steps.size());
  for (const Step& step : steps) values.push_back(compute(step));
  return values.back();
}

Value KernelSpace::evaluate(const Position& position) const {
  return evaluate_with([&](int k) { return read(k, position); });
}

Position KernelSpace::unflatten(const Value& flat, int count) const {
  Position position(count);
  Value rest = as_unsigned(flat);
  for (int axis = count - 1; axis > 0; --axis) {
    const Value size = as_unsigned(extents[axis]);
    position[axis] = cast(rest % size, launch.index_type());
    rest /= size;
  }
  if (count > 0) position[0] = cast(rest, launch.index_type());
  return position;
}

}  // namespace lanewise::detail::tensor
