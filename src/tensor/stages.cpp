#include "tensor/stages.hpp"

#include <algorithm>

namespace lanewise::detail::tensor {

std::vector<Tensor> defer_states(DeviceState& device, Operation reduction, const Shape& shape,
                                 std::span<const TensorOperand> operands) {
  std::vector<Tensor> words;
  for (reduction.part = 0; reduction.part < reduction.method.parts; ++reduction.part)
    words.push_back(defer(device, reduction, reduction.method.word(), shape, operands));
  return words;
}

std::optional<Tensor> defer_in_stages(DeviceState& device, const Operation& operation, DType type,
                                      const Shape& shape, std::span<const TensorOperand> operands) {
  if (!operation.method.has_fixed_order() || operation.takes_states) return std::nullopt;
  Shape rows = operands[0].tensor.shape();
  const std::int64_t count = rows.size() / shape.size();
  Operation first = operation, second = operation;
  first.axes = std::ranges::max(operation.axes);
  const std::int64_t length = std::exchange(rows[static_cast<int>(first.axes[0])], 1);
  if (count <= 1 << 18 || length < 512 || length == count) return std::nullopt;
  second.takes_states = true;
  return as_one_operation([&] {
    const std::vector<Tensor> words = defer_states(device, first, rows, operands);
    std::vector<TensorOperand> states(words.begin(), words.end());
    states.insert(states.end(), operands.begin() + 1, operands.end());
    return defer(device, second, type, shape, states);
  });
}

}  // namespace lanewise::detail::tensor
