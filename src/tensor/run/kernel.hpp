// One launch of a plan, with its kernel.
#pragma once

#include <mutex>

#include "runtime/launch/kernel_state.hpp"
#include "tensor/schedule/plan.hpp"

namespace lanewise::detail::tensor {

class PlannedKernel {
 public:
  /// What a plan's launches pick their arguments from.
  struct Operands {
    const Graph& graph;
    std::span<const ArrayRef> arrays;
    std::span<const Number> numbers;
  };

  explicit PlannedKernel(const Launch& launch);

  /// Records it, or finds it in the cache of generic kernels.
  KernelState& find(const Operands& operands);
  void compile(DeviceState& device, const Operands& operands);
  void launch(DeviceState& device, const Operands& operands);

  /// Whether this thread is inside `launch`.
  static bool is_launching();

 private:
  std::vector<ArrayRef> sources(const Operands& operands) const;
  template <class Call>
  void with_arguments(const Operands& operands, const Call& call);

  const Launch& launch_;
  ElementType sizes_, numbers_;
  std::vector<Bits> size_values_;
  std::mutex mutex_;
  std::shared_ptr<KernelState> kernel_;  // Set once.
};

}  // namespace lanewise::detail::tensor
