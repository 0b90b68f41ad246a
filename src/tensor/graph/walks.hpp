// Walks from nodes to the pending work that reads them. They need the graph's lock.
#pragma once

#include <span>

#include "tensor/graph/node.hpp"

namespace lanewise::detail::tensor {

/// The first node with a handle on each path from some nodes. Once these are stored, nothing reads
/// those. It leaves out the paths that this thread has claimed.
struct Frontier {
  Frontier(LiveGraph& graph, std::span<Node* const> starts);

  double bytes() const;

  std::vector<Node*> nodes;
  bool is_claimed_by_another = false;
};

/// Of all the stored nodes on an allocation.
Frontier frontier_of(LiveGraph& graph, const Allocation& allocation);

/// This thread's results that nothing reads yet. They belong to `recording`, or with 0 to none.
/// Spare copies count neither as results nor as readers.
void find_results(LiveGraph& graph, std::uint64_t recording, std::vector<Node*>& found);

/// Results that would free more of the orphans' memory than they take.
void find_liberators(LiveGraph& graph, std::vector<Node*>& found);

}  // namespace lanewise::detail::tensor
