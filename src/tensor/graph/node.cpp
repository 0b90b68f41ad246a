#include "tensor/graph/node.hpp"

#include <algorithm>
#include <map>

#include "runtime/streams/interruption.hpp"

namespace lanewise::detail::tensor {
namespace {

template <class T>
void enter(T*& list, T* item) {
  item->link = {list, &list};
  if (list != nullptr) list->link.from = &item->link.next;
  list = item;
}

template <class T>
void leave(T* item) {
  if (item->link.from == nullptr) return;
  *item->link.from = item->link.next;
  if (item->link.next != nullptr) item->link.next->link.from = item->link.from;
  item->link = {};
}

thread_local bool thread_is_ending = false;

}  // namespace

const std::shared_ptr<Author>& LiveGraph::author() {
  struct Authors {
    ~Authors() {
      thread_is_ending = true;
      for (const auto& [graph, author] : by_graph) author->has_ended = true;
    }
    std::map<const LiveGraph*, std::shared_ptr<Author>> by_graph;
  };
  // Work that is asked for while a thread's objects are destroyed has no thread of its own.
  static auto& of_nobody = *new Authors;
  static auto& nobody_mutex = *new std::mutex;
  const auto find = [&](Authors& authors) -> const std::shared_ptr<Author>& {
    std::shared_ptr<Author>& found = authors.by_graph[this];
    if (found == nullptr) found = std::make_shared<Author>();
    return found;
  };
  if (thread_is_ending) {
    const std::lock_guard lock(nobody_mutex);
    return find(of_nobody);
  }
  thread_local Authors own;
  return find(own);
}

void LiveGraph::place(Node* node, std::shared_ptr<Allocation> memory) {
  node->next_on_allocation = nodes_on(*memory);
  memory->backlog_entry = node;
  node->allocation = std::move(memory);
  node->sources = node->shape.size();
}

Node* LiveGraph::add_stored(const ArrayRef& memory) {
  const Layout& layout = memory.layout;
  auto* const node = new Node{
      .operation = {},
      .type = memory.element->fields[0].type,
      .shape = (layout.is_empty() ? 0 : layout.last() + 1) * (memory.element->is_complex ? 2 : 1),
      .handles = 1};
  place(node, memory.allocation);
  return node;
}

Node* LiveGraph::add(const Operation& operation, DType type, const Shape& shape,
                     std::vector<Edge> operands, std::uint64_t recording) {
  const std::shared_ptr<Author>& maker = author();
  auto* const node = new Node{.operation = operation,
                              .type = type,
                              .shape = shape,
                              .operands = std::move(operands),
                              .handles = 1,
                              .author = maker,
                              .serial = ++counter_,
                              .recording = recording};
  for (Edge& edge : node->operands) {
    edge.reader = node;
    const Node* source = edge.source;
    if (source == nullptr) continue;
    // In this order, a thread that exposes the memory meanwhile either sees the read or is seen.
    attach(edge);
    node->is_urgent |= source->is_stored() ? is_exposed(*source->allocation) : source->is_urgent;
    node->sources = std::max(node->sources, source->sources);
  }
  if (operation.kind == Kind::position) node->sources = shape.size();
  enter(maker->fresh, node);
  ++maker->fresh_count;
  return node;
}

void LiveGraph::attach(Edge& edge) {
  enter(edge.source->readers, &edge);
  if (edge.source->is_stored()) ++edge.source->allocation->later_reads;
}

void LiveGraph::detach(Edge& edge) {
  Node* const source = std::exchange(edge.source, nullptr);
  if (source == nullptr) return;
  leave(&edge);
  if (source->is_stored()) --source->allocation->later_reads;
  if (source->handles == 0 && source->readers == nullptr) note_unreachable(source);
}

void LiveGraph::note_unreachable(Node* node) {
  note_seen(node);
  leave(node);
  if (node->operation.kind != Kind::gather || node->was_computed || node->recording != 0)
    return enter(unreachable_, node);
  node->handles = 1;
  unchecked.push_back(node);
  has_unchecked = true;
}

void LiveGraph::redirect(Edge& edge, Node* source) {
  detach(edge);
  edge.source = source;
  attach(edge);
  sweep();
}

void LiveGraph::note_seen(Node* node) {
  if (node->is_stored() || node->link.from == nullptr) return;
  leave(node);
  --node->author->fresh_count;
}

void LiveGraph::note_if_orphan(Node* node) {
  constexpr std::int64_t tiny_bytes = 4 << 10;
  if (node->handles != 0 || node->bytes() < tiny_bytes) return;
  if (node->is_stored() && node->link.from == nullptr) enter(orphans, node);
  if (orphans != nullptr && (node->is_stored() || node->bytes() >= notable_bytes))
    newly_orphaned_bytes += std::min(node->bytes(), notable_bytes);
}

void LiveGraph::drop_handle(Node* node) {
  if (--node->handles != 0) return;
  if (node->readers != nullptr) return note_if_orphan(node);
  note_unreachable(node);
  sweep();
}

void LiveGraph::store(Node* node, std::shared_ptr<Allocation> memory) {
  if (node->is_stored()) return;
  note_seen(node);
  if (node->operation.kind != Kind::write) memory->mark = std::move(node->mark);
  node->operation.kind = Kind::stored;
  node->author = nullptr;
  place(node, std::move(memory));
  for (const Edge* edge = node->readers; edge != nullptr; edge = edge->link.next)
    ++node->allocation->later_reads;
  note_if_orphan(node);
  for (Edge& edge : node->operands) detach(edge);
  node->operands = {};
  sweep();
}

void LiveGraph::sweep() {
  while (Node* const node = unreachable_) {
    leave(node);
    for (Edge& edge : node->operands) detach(edge);
    if (node->is_stored()) {
      Node* before = nodes_on(*node->allocation);
      if (before == node) node->allocation->backlog_entry = node->next_on_allocation;
      while (before != node && before->next_on_allocation != node)
        before = before->next_on_allocation;
      if (before != node) before->next_on_allocation = node->next_on_allocation;
    }
    delete node;
  }
}

std::uint64_t LiveGraph::start_claim() {
  return claims_.emplace_back(++counter_, std::this_thread::get_id()).first;
}

void LiveGraph::end_claim(std::uint64_t claim) {
  std::erase_if(claims_, [&](const auto& each) { return each.first == claim; });
  claim_ended_.notify_all();
}

LiveGraph::Owner LiveGraph::owner_of(std::uint64_t claim) const {
  for (const auto& [number, thread] : claims_) {
    if (number == claim)
      return thread == std::this_thread::get_id() ? Owner::this_thread : Owner::another;
  }
  return Owner::nobody;
}

bool LiveGraph::is_within_a_run() const {
  return std::ranges::count(claims_, std::this_thread::get_id(),
                            [](const auto& each) { return each.second; }) > 1;
}

void LiveGraph::wait(Lock& lock) {
  if (claim_ended_.wait_for(lock, std::chrono::milliseconds(100)) == std::cv_status::no_timeout)
    return;
  struct Unlocked {
    Lock& lock;
    ~Unlocked() { lock.lock(); }
  };
  lock.unlock();
  const Unlocked unlocked{lock};
  check_interruption();
}

}  // namespace lanewise::detail::tensor
