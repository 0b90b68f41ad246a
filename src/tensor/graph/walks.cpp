#include "tensor/graph/walks.hpp"

#include <algorithm>

namespace lanewise::detail::tensor {

Frontier::Frontier(LiveGraph& graph, std::span<Node* const> starts) {
  const std::uint64_t walk = graph.new_walk();
  std::vector<Node*> open(starts.begin(), starts.end());
  while (!open.empty()) {
    const Edge* edge = open.back()->readers;
    open.pop_back();
    for (; edge != nullptr; edge = edge->link.next) {
      Node* const reader = edge->reader;
      if (std::exchange(reader->walk, walk) == walk) continue;
      const LiveGraph::Owner owner = graph.owner_of(reader->claim);
      is_claimed_by_another |= owner == LiveGraph::Owner::another;
      if (owner == LiveGraph::Owner::nobody)
        (reader->handles != 0 ? nodes : open).push_back(reader);
    }
  }
}

double Frontier::bytes() const {
  double total = 0;
  for (const Node* node : nodes) total += static_cast<double>(node->bytes());
  return total;
}

Frontier frontier_of(LiveGraph& graph, const Allocation& allocation) {
  std::vector<Node*> starts;
  for (Node* node = nodes_on(allocation); node != nullptr; node = node->next_on_allocation)
    starts.push_back(node);
  return {graph, starts};
}

void find_results(LiveGraph& graph, std::uint64_t recording, std::vector<Node*>& found) {
  for (Node* node = graph.author()->fresh; node != nullptr; node = node->link.next) {
    if (node->recording != recording || node->handles == 0 || node->is_spare) continue;
    const Edge* edge = node->readers;
    while (edge != nullptr && edge->reader->is_spare) edge = edge->link.next;
    if (edge == nullptr && graph.owner_of(node->claim) == LiveGraph::Owner::nobody)
      found.push_back(node);
  }
}

void find_liberators(LiveGraph& graph, std::vector<Node*>& found) {
  const auto take_if_smaller = [&](std::span<Node* const> orphans) {
    double bytes = 0;
    for (const Node* orphan : orphans) bytes += static_cast<double>(orphan->bytes());
    const Frontier frontier(graph, orphans);
    if (frontier.is_claimed_by_another || frontier.bytes() >= bytes ||
        std::ranges::any_of(frontier.nodes, &Node::recording))
      return false;
    found.insert(found.end(), frontier.nodes.begin(), frontier.nodes.end());
    return true;
  };
  std::vector<Node*> orphans;
  for (Node* node = graph.orphans; node != nullptr; node = node->link.next) {
    if (node->handles == 0 && node->allocation.use_count() == 1) orphans.push_back(node);
  }
  if (orphans.empty() || take_if_smaller(orphans) || orphans.size() == 1) return;
  // Each takes a walk of its own, so only the largest are tried.
  std::ranges::sort(orphans, std::greater(), &Node::bytes);
  for (std::size_t k = 0; k < std::min<std::size_t>(orphans.size(), 8); ++k)
    take_if_smaller({&orphans[k], 1});
}

}  // namespace lanewise::detail::tensor
