// The nodes behind one device's tensors. A node's value never changes: it is pending, and then it
// is stored. Only a write that has first queued all of its readers touches its memory again.
#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>
#include <vector>

#include "runtime/device/device_state.hpp"
#include "tensor/graph/operation.hpp"

namespace lanewise::detail::tensor {

struct Node;

/// A place in a list, which can be left without knowing the list.
template <class T>
struct Link {
  T* next = nullptr;
  T** from = nullptr;  // Null outside a list.
};

/// One operand: a view of `source`, or else a number.
struct Edge {
  Node* source = nullptr;
  Layout view = {};
  Number number = {};
  Node* reader = nullptr;
  Link<Edge> link = {};  // Among the readers of `source`.
};

/// A thread that makes nodes.
struct Author {
  std::atomic<bool> has_ended = false;
  /// Its pending nodes that no plan has seen, the latest first.
  Node* fresh = nullptr;
  int fresh_count = 0;
  /// How many of those were left when its results were last queued for being many.
  int excused = 0;
  /// For `defer.cpp`: a hash of its latest operations, and the least that it has lately been.
  std::uint32_t history = 0, least_history = 0;
};

struct Node {
  bool is_stored() const { return operation.kind == Kind::stored; }
  std::int64_t bytes() const { return shape.size() * size_of(type); }
  /// Whether it is far larger than all that it is computed from, as a pairwise expression is.
  bool is_expansion() const { return shape.size() > std::max<std::int64_t>(4 * sources, 1 << 20); }

  Operation operation;
  DType type;
  Shape shape;
  std::vector<Edge> operands = {};
  std::shared_ptr<Allocation> allocation = {};

  /// It ends when it has neither handles nor readers.
  int handles = 0;
  Edge* readers = nullptr;
  /// While it is pending, among its author's fresh nodes. Later among the orphans.
  Link<Node> link = {};
  Node* next_on_allocation = nullptr;

  std::shared_ptr<Author> author = {};
  std::uint64_t serial = 0;     // In the order of making.
  std::uint64_t recording = 0;  // The number of the graph that it is a part of, or 0.
  std::uint64_t claim = 0;      // The latest `Claim` on it.
  std::int64_t sources = 0;     // The most elements in any array that it is computed from.
  bool was_computed = false;
  /// It reads memory that may change unseen, so it cannot wait.
  bool is_urgent = false;
  /// It is a copy that stands for its operand's present value, and need be made only if that
  /// changes.
  bool is_spare = false;
  /// While it is pending. Then its allocation has it.
  std::shared_ptr<const Mark> mark = {};

  /// For walks: the latest that has seen it, and what that one keeps about it.
  std::uint64_t walk = 0;
  int note = 0;
};

/// Nothing compiles, launches or calls a driver under its lock, so that is always brief.
class LiveGraph {
 public:
  using Lock = std::unique_lock<std::mutex>;
  /// Below this many bytes, memory is not worth a launch to free.
  static constexpr std::int64_t notable_bytes = 1 << 20;

  explicit LiveGraph(DeviceState& owner) : device(owner) {}
  Lock lock() { return Lock(mutex_); }

  // The rest needs the lock. A new node has one handle.

  Node* add_stored(const ArrayRef& memory);
  Node* add(const Operation& operation, DType type, const Shape& shape, std::vector<Edge> operands,
            std::uint64_t recording);
  void drop_handle(Node* node);
  /// Gives a pending node its memory. It lets go of its operands.
  void store(Node* node, std::shared_ptr<Allocation> memory);
  void redirect(Edge& edge, Node* source);
  void note_seen(Node* node);

  const std::shared_ptr<Author>& author();
  std::uint64_t new_walk() { return ++counter_; }

  /// A thread claims the pending nodes that it is about to queue. No other may then do so.
  std::uint64_t start_claim();
  void end_claim(std::uint64_t claim);
  enum class Owner : std::uint8_t { nobody, this_thread, another };
  Owner owner_of(std::uint64_t claim) const;
  /// Whether this thread has a claim besides its latest.
  bool is_within_a_run() const;
  /// Until some claim has ended.
  void wait(Lock& lock);

  DeviceState& device;
  /// Stored nodes that only pending work keeps alive, unless they are tiny.
  Node* orphans = nullptr;
  /// Of those, and their readers, that have lost their handles since this was cleared.
  std::atomic<std::int64_t> newly_orphaned_bytes = 0;
  /// Gathers that nothing will read, and whose indices must still be checked. Each has a handle.
  std::vector<Node*> unchecked;
  std::atomic<bool> has_unchecked = false;

 private:
  void attach(Edge& edge);
  void detach(Edge& edge);
  void place(Node* node, std::shared_ptr<Allocation> memory);
  void note_if_orphan(Node* node);
  void note_unreachable(Node* node);
  /// Ends the nodes in `unreachable_`, and those that only they kept.
  void sweep();

  std::mutex mutex_;
  std::condition_variable claim_ended_;
  std::vector<std::pair<std::uint64_t, std::thread::id>> claims_;
  std::uint64_t counter_ = 0;
  Node* unreachable_ = nullptr;
};

LiveGraph& live_graph(DeviceState& device);

/// The first of the stored nodes on an allocation.
inline Node* nodes_on(const Allocation& allocation) {
  return static_cast<Node*>(allocation.backlog_entry);
}

/// Whether something other than Lanewise's queues may read or write it.
inline bool is_exposed(const Allocation& allocation) {
  return allocation.is_shared || allocation.block->kind == MemoryKind::pinned;
}

}  // namespace lanewise::detail::tensor
