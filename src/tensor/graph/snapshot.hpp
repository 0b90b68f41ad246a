// Copies the work behind some nodes out of the live graph, so that it can be planned without a
// lock.
#pragma once

#include "tensor/graph/graph.hpp"
#include "tensor/graph/node.hpp"

namespace lanewise::detail::tensor {

/// It can be taken again and again, and then allocates nothing.
class Snapshot {
 public:
  /// Finds the pending nodes behind `wanted`, and adds to that the results that are best computed
  /// with them. Returns who has claimed any of those nodes, apart from `claim`.
  LiveGraph::Owner gather(LiveGraph& live, std::uint64_t claim);
  /// Fills in the rest, in the same hold of the lock.
  void describe();

  /// All are pending, and belong to one recording or none.
  std::vector<Node*> wanted;

  Graph graph;
  /// For each vertex. A stored one is a run of elements in memory, and has no node here.
  std::vector<Node*> nodes;
  std::vector<ArrayRef> arrays;
  /// For each input.
  std::vector<Number> numbers;

  /// In the order of making.
  std::vector<Node*> pending;

 private:
  struct Window {
    Node* node;
    int vertex;
    std::int64_t first, last;
  };

  bool has_seen(const Node* node) const { return node->walk == walk_; }
  void see(Node* node);
  void add_companions(LiveGraph& live, const Node* source);
  int vertex_of(Node* stored);
  void finish_windows();

  std::uint64_t walk_ = 0;
  std::vector<Node*> seen_, open_;
  std::vector<Window> windows_;
};

}  // namespace lanewise::detail::tensor
