#include "tensor/single_step.hpp"

#include <array>
#include <unordered_map>

#include "tensor/elementwise_kernels.hpp"
#include "tensor/space.hpp"

namespace lanewise::detail::tensor {
namespace {

constexpr int most_operands = 3;

/// There are only as many as there are functions and types, so none is ever dropped.
KernelState& kernel_for(std::uint64_t key, const Expression& expression, const ArrayRef& result) {
  static auto& mutex = *new std::mutex;
  static auto& kernels = *new std::unordered_map<std::uint64_t, std::shared_ptr<KernelState>>;
  const std::lock_guard lock(mutex);
  std::shared_ptr<KernelState>& kernel = kernels[key];
  if (kernel == nullptr) {
    Space space(fuse(expression, result.layout.shape, result.element->fields[0].type), {result});
    space.sort_by(result.layout.strides);
    space.merge_axes();
    kernel = plain_kernel(space);
  }
  return *kernel;
}

}  // namespace

bool run_single_step(const Expression& expression, const ArrayRef& result) {
  const std::int64_t size = result.layout.shape.size();
  if (size < 2 || size > narrow_index_limit / 2) return false;
  std::uint64_t key = 0;
  const auto add_to_key = [&](auto part) { key = key << 8 | static_cast<std::uint8_t>(part); };
  add_to_key(expression.operands.size());
  add_to_key(expression.function);
  add_to_key(expression.operand_type);
  add_to_key(result.element->fields[0].type);

  // The parameters are the arrays, the scalars, the result and its size.
  std::array<ArrayRef, most_operands + 1> arrays;
  std::array<Argument, most_operands + 2> arguments;
  std::size_t count = 0;
  const auto add_array = [&](const std::shared_ptr<Allocation>& allocation, DType type,
                             std::int64_t offset) {
    arrays[count] = {allocation, &scalar_element(type), {size, 1, offset}};
    arguments[count] = {.kind = Argument::Kind::array, .array = &arrays[count]};
    ++count;
  };
  for (const TensorOperand& operand : expression.operands) {
    add_to_key(operand.is_number ? dtype_count + static_cast<int>(operand.number.type)
                                 : static_cast<int>(operand.tensor.dtype()));
    if (operand.is_number) continue;
    const Storage& storage = *operand.tensor.storage();
    const Layout& layout = operand.tensor.layout();
    if (storage.is_pending() || !layout.is_contiguous()) return false;
    // Fusing would read one view only once, and so give other parameters.
    for (std::size_t k = 0; k < count; ++k) {
      if (arrays[k].allocation == storage.allocation) return false;
    }
    add_array(storage.allocation, storage.type, layout.offset);
  }
  for (const TensorOperand& operand : expression.operands) {
    if (operand.is_number) arguments[count++] = {.number = operand.number};
  }
  add_array(result.allocation, result.element->fields[0].type, 0);
  arguments[count++] = {.number = size};
  kernel_for(key, expression, result)
      .launch(result.allocation->device, {size}, {arguments.data(), count});
  return true;
}

}  // namespace lanewise::detail::tensor
