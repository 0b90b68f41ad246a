// Adds operations to the graph. Each behaves as if it ran at once.
#pragma once

#include <span>

#include "tensor/graph/storage.hpp"

namespace lanewise::detail::tensor {

/// A new tensor. The operands are checked, and on `device`.
Tensor defer(DeviceState& device, const Operation& operation, DType type, const Shape& shape,
             std::span<const TensorOperand> operands);

/// Writes the result of a map into a view that has elements. The operands have its shape, and may
/// overlap it. They are used up, so that a temporary need not be stored.
void write(const Tensor& target, const Operation& map, std::vector<TensorOperand> operands);

/// Whether only this tensor's views can see its memory, and `view` is all of that. It needs the
/// graph's lock.
bool can_be_replaced(const Node& node, const Layout& view);

/// The most tensors that one join may have.
int most_pieces(const DeviceState& device);

/// While it lives, this thread defers even what may not wait, such as work on imported memory.
class Together {
 public:
  Together();
  ~Together();
  Together(const Together&) = delete;
  Together& operator=(const Together&) = delete;

  /// Queues a result if it may not wait, and no outer `Together` lives.
  static Tensor finish(Tensor result);
};

/// For a function that is several operations: they fuse wherever a single one would run at once.
template <class Make>
Tensor as_one_operation(const Make& make) {
  return Together::finish([&] {
    const Together together;
    return make();
  }());
}

/// The final states of a reduction, with a tensor of words for each part.
std::vector<Tensor> defer_states(DeviceState& device, Operation reduction, const Shape& shape,
                                 std::span<const TensorOperand> operands);

}  // namespace lanewise::detail::tensor
