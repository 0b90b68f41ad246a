// What the graph does when the runtime is about to write, to wait or to allocate.
#include "runtime/device/backlog.hpp"

#include <algorithm>

#include "runtime/work/submit.hpp"
#include "tensor/graph/walks.hpp"
#include "tensor/run/kernel.hpp"
#include "tensor/run/run.hpp"

namespace lanewise::detail::tensor {
namespace {

class TensorBacklog : public Backlog {
 public:
  explicit TensorBacklog(DeviceState& device) : graph(device) {}

  void queue_readers(Allocation& allocation) override {
    // A plan has seen to the readers of what it writes.
    if (PlannedKernel::is_launching()) return;
    graph.device.require_usable();
    LiveGraph::Lock lock = graph.lock();
    for (bool is_done = false; !is_done;) {
      Claim claim(graph, lock);
      is_done = claim.run([&](std::vector<Node*>& wanted) {
        Frontier frontier = frontier_of(graph, allocation);
        for (; frontier.is_claimed_by_another; frontier = frontier_of(graph, allocation))
          graph.wait(lock);
        const bool is_large =
            frontier.bytes() > 4.0 * static_cast<double>(allocation.block->bytes) &&
            frontier.bytes() > LiveGraph::notable_bytes;
        if (is_large && std::ranges::none_of(frontier.nodes, &Node::recording))
          return keep_copies(allocation, claim, wanted);
        wanted = std::move(frontier.nodes);
      });
    }
  }

  void queue_results() override {
    const std::uint64_t recording = recording_number(graph.device);
    if (recording == 0) check_gathers();
    run(graph, [&](std::vector<Node*>& wanted) {
      if (recording != 0) return find_recorded(recording, wanted);
      find_results(graph, 0, wanted);
      std::erase_if(wanted, [&](const Node* node) {
        return std::cmp_greater(node->bytes(), graph.device.info.limits.buffer_bytes);
      });
    });
  }

  void free_memory() override {
    if (is_recording()) return;
    check_gathers();
    if (graph.newly_orphaned_bytes < LiveGraph::notable_bytes) return;
    run(graph, [&](std::vector<Node*>& wanted) {
      if (graph.is_within_a_run()) return;
      graph.newly_orphaned_bytes = 0;
      find_liberators(graph, wanted);
    });
  }

  LiveGraph graph;

 private:
  /// Computes this thread's unchecked gathers, one at a time, and lets go of them.
  void check_gathers() {
    while (graph.has_unchecked) {
      graph.device.require_usable();
      LiveGraph::Lock lock = graph.lock();
      Claim claim(graph, lock);
      const auto found = std::ranges::find_if(graph.unchecked, [&](const Node* node) {
        return node->is_stored() || node->author == graph.author() || node->author->has_ended;
      });
      if (found == graph.unchecked.end() || graph.is_within_a_run()) return;
      Node* const node = claim.adopt(*found);
      graph.unchecked.erase(found);
      graph.has_unchecked = !graph.unchecked.empty();
      node->was_computed = true;
      if (!node->is_stored() && !node->author->has_ended)
        claim.run([&](std::vector<Node*>& wanted) { wanted.push_back(node); });
    }
  }

  /// Has the readers of an allocation read copies, which take less room than their results.
  void keep_copies(const Allocation& allocation, Claim& claim, std::vector<Node*>& wanted) {
    std::vector<Node*> originals;
    for (Node* node = nodes_on(allocation); node != nullptr; node = node->next_on_allocation) {
      if (node->readers != nullptr) originals.push_back(node);
    }
    for (Node* const original : originals) {
      std::vector<Edge*> readers;
      for (Edge* edge = original->readers; edge != nullptr; edge = edge->link.next) {
        if (graph.owner_of(edge->reader->claim) == LiveGraph::Owner::nobody)
          readers.push_back(edge);
      }
      const Shape shape = original->shape.size();
      Node* const copy =
          claim.adopt(graph.add({Kind::map, Function::convert, original->type}, original->type,
                                shape, {{original, Layout::contiguous(shape)}}, 0));
      copy->serial = 0;  // It comes before its readers.
      for (Edge* edge : readers) graph.redirect(*edge, copy);
      wanted.push_back(copy);
    }
  }

  /// All that a handle can reach, because it could not be computed from the graph's inputs later.
  void find_recorded(std::uint64_t recording, std::vector<Node*>& wanted) {
    for (Node* node = graph.author()->fresh; node != nullptr; node = node->link.next) {
      if (node->recording == recording && node->handles != 0) wanted.push_back(node);
    }
  }
};

}  // namespace

LiveGraph& live_graph(DeviceState& device) {
  Backlog* backlog = device.backlog;
  if (backlog == nullptr) {
    auto made = std::make_unique<TensorBacklog>(device);
    if (device.backlog.compare_exchange_strong(backlog, made.get())) backlog = made.release();
  }
  return static_cast<TensorBacklog*>(backlog)->graph;
}

}  // namespace lanewise::detail::tensor
