// A plan on a device: its kernels, and the memory that they use.
#pragma once

#include <atomic>
#include <deque>

#include "tensor/graph/snapshot.hpp"
#include "tensor/run/kernel.hpp"
#include "tensor/run/transformer.hpp"

namespace lanewise::detail::tensor {

class Program {
 public:
  /// From a cache, by the graph's structure.
  static std::shared_ptr<Program> find(DeviceState& device, const Graph& graph);
  Program(DeviceState& device, Plan plan);

  const Plan& plan() const { return plan_; }
  /// Launches its kernels, and stores each node as soon as its kernel is queued. So after a failure
  /// the graph is whole, and the rest can be tried again.
  void run(LiveGraph& graph, Snapshot& snapshot, bool is_recorded);

 private:
  void compile_together(DeviceState& device, const Snapshot& snapshot);

  Plan plan_;
  std::deque<PlannedKernel> kernels_;
  /// For each launch, if it is a transform.
  std::vector<std::unique_ptr<Transformer>> transformers_;
  std::atomic<bool> has_run_ = false;
};

}  // namespace lanewise::detail::tensor
