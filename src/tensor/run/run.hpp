// Queues pending nodes: takes a snapshot, finds its plan, and carries that out.
#pragma once

#include <functional>
#include <string>

#include "tensor/graph/node.hpp"
#include "tensor/schedule/machine.hpp"

namespace lanewise::detail::tensor {

/// Lists the nodes that are wanted. It is called under the lock, and again after any wait. It may
/// list stored nodes, which are ignored.
using Choose = std::function<void(std::vector<Node*>&)>;

/// One thread's hold on the nodes that it queues. Others wait only if they need those very nodes.
class Claim {
 public:
  /// `lock` must be held now, and outlive it.
  Claim(LiveGraph& graph, LiveGraph::Lock& lock);
  ~Claim();
  Claim(const Claim&) = delete;
  Claim& operator=(const Claim&) = delete;

  /// Claims a new node, and takes over its handle until `release`. These need the lock.
  Node* adopt(Node* node);
  void release(Node* node);

  /// Queues those of the chosen nodes that belong to the same recording as the first, or like it
  /// to none. Returns whether that was all.
  bool run(const Choose& choose);

 private:
  LiveGraph& graph_;
  LiveGraph::Lock& lock_;
  std::uint64_t number_;
  std::vector<Node*> adopted_;
};

/// Queues all the chosen nodes. It takes the lock itself, as the rest do.
void run(LiveGraph& graph, const Choose& choose);
/// The plan for them, as text.
std::string explain(LiveGraph& graph, const Choose& choose);

/// Of the graph that this thread is recording on the device, or 0.
std::uint64_t recording_number(const DeviceState& device);

}  // namespace lanewise::detail::tensor
