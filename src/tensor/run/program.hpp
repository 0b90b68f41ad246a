// A plan on a device: its kernels, and the memory that they use.
#pragma once

#include <mutex>

#include "runtime/kernel_state.hpp"
#include "tensor/graph/snapshot.hpp"
#include "tensor/schedule/plan.hpp"

namespace lanewise::detail::tensor {

class Program {
 public:
  /// From a cache, by the graph's structure.
  static std::shared_ptr<Program> find(DeviceState& device, const Graph& graph);
  explicit Program(Plan plan);

  const Plan& plan() const { return plan_; }
  /// Launches its kernels, and stores each node as soon as its kernel is queued. So after a failure
  /// the graph is whole, and the rest can be tried again.
  void run(LiveGraph& graph, Snapshot& snapshot, bool is_recorded);

  /// Whether this thread is inside the launch of a plan's own kernel.
  static bool is_launching();

 private:
  /// What a launch keeps from run to run.
  struct Prepared {
    ElementType sizes, numbers;
    std::vector<Bits> size_values;
    std::shared_ptr<KernelState> kernel;  // Guarded by `mutex_`.
  };

  void launch(DeviceState& device, const Launch& launch, Prepared& prepared,
              const Snapshot& snapshot);

  Plan plan_;
  std::vector<Prepared> prepared_;
  std::mutex mutex_;
};

}  // namespace lanewise::detail::tensor
