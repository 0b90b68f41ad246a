#include "tensor/graph/snapshot.hpp"

#include <algorithm>
#include <limits>

namespace lanewise::detail::tensor {
namespace {

/// The readers that are looked at for one source, so that a long list of them costs nothing.
constexpr int most_companions = 64;

}  // namespace

void Snapshot::see(Node* node) {
  if (has_seen(node)) return;
  node->walk = walk_;
  node->note = -1;
  seen_.push_back(node);
}

LiveGraph::Owner Snapshot::gather(LiveGraph& live, std::uint64_t claim) {
  walk_ = live.new_walk();
  seen_.clear();
  pending.clear();
  for (Node* node : wanted) see(node);
  for (std::size_t next = 0, searched = 0; searched < seen_.size();) {
    if (next == seen_.size()) {
      add_companions(live, seen_[searched++]);
      continue;
    }
    Node* const node = seen_[next++];
    if (node->is_stored()) continue;
    const LiveGraph::Owner owner = live.owner_of(node->claim);
    if (owner != LiveGraph::Owner::nobody && node->claim != claim) return owner;
    pending.push_back(node);
    for (const Edge& edge : node->operands) {
      if (edge.source != nullptr) see(edge.source);
    }
  }
  std::ranges::sort(pending, {}, &Node::serial);
  return LiveGraph::Owner::nobody;
}

// Two kinds of this thread's results join in: reductions of a large value that is read anyway, and
// whatever would else be the last to keep such a value alive.
void Snapshot::add_companions(LiveGraph& live, const Node* source) {
  if (source->bytes() < LiveGraph::notable_bytes || wanted[0]->operation.kind == Kind::write)
    return;
  int left = most_companions;
  const auto add_readers = [&](const Node* of) {
    for (const Edge* edge = of->readers; edge != nullptr && left > 0; edge = edge->link.next) {
      if (!has_seen(edge->reader)) open_.push_back(edge->reader);
      --left;
    }
  };
  open_.clear();
  add_readers(source);
  while (!open_.empty()) {
    Node* const node = open_.back();
    open_.pop_back();
    if (has_seen(node) || node->is_spare || node->author != live.author() ||
        node->recording != wanted[0]->recording ||
        live.owner_of(node->claim) != LiveGraph::Owner::nobody)
      continue;
    const bool is_reduction = node->operation.kind == Kind::reduce;
    if (node->handles != 0 && node->bytes() <= source->bytes() &&
        (is_reduction || source->handles == 0)) {
      wanted.push_back(node);
      see(node);
    } else if (source->handles == 0 || node->operation.kind == Kind::map) {
      add_readers(node);
    }
  }
}

int Snapshot::vertex_of(Node* stored) {
  if (stored->note >= 0) return stored->note;
  for (const Node* other = nodes_on(*stored->allocation); other != nullptr;
       other = other->next_on_allocation) {
    if (has_seen(other) && other->note >= 0 && other->type == stored->type)
      return stored->note = other->note;
  }
  stored->note = graph.size();
  windows_.push_back({stored, stored->note, std::numeric_limits<std::int64_t>::max(), 0});
  graph.vertices.push_back({.operation = {}, .type = stored->type, .shape = {}});
  nodes.push_back(nullptr);
  return stored->note;
}

void Snapshot::describe() {
  graph.vertices.clear();
  graph.inputs.clear();
  nodes.clear();
  numbers.clear();
  windows_.clear();
  for (Node* const node : pending) {
    const int first_input = static_cast<int>(graph.inputs.size());
    for (const Edge& edge : node->operands) {
      Node* const source = edge.source;
      numbers.push_back(edge.number);
      if (source == nullptr) {
        graph.inputs.push_back({.type = edge.number.type});
      } else {
        graph.inputs.push_back(
            {source->is_stored() ? vertex_of(source) : source->note, source->type, edge.view});
      }
    }
    node->note = graph.size();
    nodes.push_back(node);
    graph.vertices.push_back({.operation = node->operation,
                              .type = node->type,
                              .shape = node->shape,
                              .first_input = first_input,
                              .input_count = static_cast<int>(node->operands.size()),
                              .was_computed = node->was_computed});
  }
  for (const Node* node : wanted) graph.vertices[node->note].is_wanted = true;
  for (const Node* node : seen_) {
    // Memory is reused only if it is the node's alone. A recording reads its inputs again.
    bool is_held = node->handles != 0 || (node->is_stored() && (node->allocation.use_count() > 1 ||
                                                                is_exposed(*node->allocation) ||
                                                                wanted[0]->recording != 0));
    for (const Edge* edge = node->readers; edge != nullptr && !is_held; edge = edge->link.next)
      is_held = !has_seen(edge->reader);
    graph.vertices[node->note].is_held |= is_held;
  }
  finish_windows();
}

// A vertex is only the part of an array that is used, so one plan serves every row of a matrix.
void Snapshot::finish_windows() {
  arrays.resize(graph.vertices.size());
  const auto window_of = [&](const Input& input) -> Window* {
    if (input.is_number() || graph[input.vertex].kind() != Kind::stored) return nullptr;
    return &*std::ranges::lower_bound(windows_, input.vertex, {}, &Window::vertex);
  };
  for (const Input& input : graph.inputs) {
    if (Window* const window = window_of(input)) {
      const bool is_empty = input.view.is_empty();
      const std::int64_t first = is_empty ? 0 : input.view.first();
      window->first = std::min(window->first, first & -(16 / size_of(input.type)));
      window->last = std::max(window->last, is_empty ? 0 : input.view.last());
    }
  }
  for (Input& input : graph.inputs) {
    if (const Window* window = window_of(input)) input.view.offset -= window->first;
  }
  for (const auto& [node, number, first, last] : windows_) {
    Vertex& vertex = graph.vertices[number];
    vertex.shape = last + 1 - first;
    vertex.is_aligned = node->allocation->block->memory->address % 16 == 0;
    vertex.is_held |= first != 0 || vertex.shape != node->shape.size();
    arrays[number] = {node->allocation, &scalar_element(node->type), {vertex.shape, 1, first}};
  }
  if (graph.vertices.back().kind() != Kind::write) return;
  const int target = graph.inputs_of(graph.size() - 1)[0].vertex;
  for (const Window& window : windows_) {
    graph.vertices[window.vertex].overlaps_target =
        window.vertex != target && share_bytes(arrays[window.vertex], arrays[target]);
  }
}

}  // namespace lanewise::detail::tensor
