#include "tensor/single_step.hpp"

#include <array>

#include "passes/facts.hpp"
#include "tensor/kernel_space.hpp"

namespace lanewise::detail::tensor {
namespace {

constexpr int most_operands = 3;

struct SingleStep {
  Function function;
  DType operand_type;
  std::uint8_t numbers = 0;  // A bit for each operand that is one.
};

void single_step_kernel(const AnyLanes& launch, const SingleStep& step,
                        const std::vector<AnyArray>& arrays, const std::vector<Value>& numbers,
                        const AnyArray& result) {
  const Value place = launch.index();
  auto array = arrays.begin();
  auto number = numbers.begin();
  std::vector<Value> operands(arrays.size() + numbers.size());
  for (std::size_t k = 0; k < operands.size(); ++k)
    operands[k] = (step.numbers >> k & 1) != 0 ? *number++ : (*array++)[place];
  result[place] = cast(compute_step(step.function, step.operand_type, operands), result.dtype());
}

}  // namespace

bool run_single_step(const Expression& expression, const ArrayRef& result) {
  const std::int64_t size = result.layout.shape.size();
  if (size < 2 || size > narrow_index_limit / 2) return false;
  SingleStep step{expression.function, expression.operand_type};
  std::array<ArrayRef, most_operands> arrays;
  std::array<Number, most_operands> numbers;
  std::size_t array_count = 0, number_count = 0;
  for (const TensorOperand& operand : expression.operands) {
    if (operand.is_number) {
      step.numbers |= 1 << (array_count + number_count);
      numbers[number_count++] = operand.number;
      continue;
    }
    const Storage& storage = *operand.tensor.storage();
    const Layout& layout = operand.tensor.layout();
    if (storage.is_pending() || !layout.is_contiguous()) return false;
    // Fusing would read one view only once, and so give other code.
    for (std::size_t k = 0; k < array_count; ++k) {
      if (arrays[k].allocation == storage.allocation) return false;
    }
    arrays[array_count++] = {
        storage.allocation, &scalar_element(storage.type), {size, 1, layout.offset}};
  }
  launch_library({"elementwise"}, size, single_step_kernel, fixed(step),
                 as_in(std::span<const ArrayRef>(arrays.data(), array_count)),
                 std::span<const Number>(numbers.data(), number_count),
                 ArrayArgument{Role::inout, {result.allocation, result.element, {size, 1, 0}}, ""});
  return true;
}

}  // namespace lanewise::detail::tensor
