// The elements behind tensors: memory, or an elementwise expression that has not been queued yet.
#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "lanewise/tensor/tensor.hpp"
#include "runtime/device_state.hpp"

namespace lanewise::detail {

/// One function of tensors and numbers.
struct Expression {
  Function function;
  DType operand_type;                   // What the operands are converted to, except a condition.
  std::vector<TensorOperand> operands;  // Tensors are broadcast to the result's shape.
};

/// What a fused expression needs, counting shared parts each time.
struct Cost {
  int steps = 0;
  int arrays = 0;
};

/// Everything but `type` and `shape` is used under the device's `deferred_mutex`.
class Storage : public Deferred {
 public:
  /// Of existing memory.
  explicit Storage(const ArrayRef& memory);
  Storage(DeviceState& owner, DType its_type, const Shape& its_shape, Expression its_expression);

  /// The result of an expression: deferred where that cannot be observed.
  static Tensor make(DeviceState& device, DType type, const Shape& shape, Expression expression);
  /// A tensor of existing memory.
  static Tensor wrap(const ArrayRef& memory);
  /// Queues the operands that would make an expression too large for one kernel.
  static Cost fit(const Expression& expression, const DeviceState& device);

  bool is_pending() const override { return allocation == nullptr; }
  bool is_consumed() const override { return readers_.any_pending(); }
  bool is_recorded() const override { return recorded_; }
  void start() override;

  const DType type;
  const Shape shape;  // Of the expression, whose elements will be contiguous.
  std::shared_ptr<Allocation> allocation;
  Expression expression{};
  /// A kernel has computed it in passing. The next use stores it, so that no chain is recomputed
  /// again and again.
  bool absorbed = false;
  /// It is a value, as `single_element.hpp` makes them. Set before it has a second user.
  bool is_element = false;
  /// It is a copy that reads as a view, as `single_element.hpp` makes them. Set likewise.
  bool is_picked = false;

 private:
  Cost cost_;
  bool recorded_ = false;
  PendingReaders readers_;  // They pass to the allocation.
};

/// Holds the lock for a device's deferred work.
std::unique_lock<std::recursive_mutex> lock_tensors(DeviceState& device);

/// While it lives, this thread's expressions are deferred even if they are too large to store. They
/// must be fused into a kernel before it ends. It holds the lock, so no other thread starts them.
class NeverStored {
 public:
  explicit NeverStored(DeviceState& device);
  NeverStored(const NeverStored&) = delete;
  NeverStored& operator=(const NeverStored&) = delete;
  ~NeverStored();

 private:
  std::unique_lock<std::recursive_mutex> lock_;
};

}  // namespace lanewise::detail
