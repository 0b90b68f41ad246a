#include "tensor/run/run.hpp"

#include <algorithm>
#include <optional>

#include "runtime/work/submit.hpp"
#include "tensor/graph/snapshot.hpp"
#include "tensor/run/program.hpp"
#include "tensor/schedule/schedule.hpp"

namespace lanewise::detail::tensor {
namespace {

thread_local bool thread_is_ending = false;

/// A snapshot whose vectors keep their room from one run of a thread to the next.
class Workspace {
 public:
  Workspace() : snapshot_(spare() != nullptr ? std::move(*spare()) : nullptr) {
    if (snapshot_ == nullptr) snapshot_ = std::make_unique<Snapshot>();
  }
  ~Workspace() {
    snapshot_->arrays.clear();
    if (spare() != nullptr) *spare() = std::move(snapshot_);
  }
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;

  Snapshot& operator*() const { return *snapshot_; }

 private:
  static std::unique_ptr<Snapshot>* spare() {
    struct Spare {
      ~Spare() { thread_is_ending = true; }
      std::unique_ptr<Snapshot> snapshot;
    };
    if (thread_is_ending) return nullptr;
    thread_local Spare kept;
    return &kept.snapshot;
  }

  std::unique_ptr<Snapshot> snapshot_;
};

/// Leaves `wanted` empty if there is nothing to do. Returns whether it has all that was chosen.
bool take_snapshot(Snapshot& snapshot, LiveGraph& graph, LiveGraph::Lock& lock, std::uint64_t claim,
                   const Choose& choose) {
  for (std::vector<Node*>& wanted = snapshot.wanted;; graph.wait(lock)) {
    wanted.clear();
    choose(wanted);
    std::erase_if(wanted, [](const Node* node) { return node->is_stored(); });
    if (wanted.empty()) return true;
    const std::uint64_t recording = wanted[0]->recording;
    const bool is_all =
        std::erase_if(wanted, [&](const Node* node) { return node->recording != recording; }) == 0;
    const LiveGraph::Owner owner = snapshot.gather(graph, claim);
    if (owner == LiveGraph::Owner::this_thread) {
      throw ValueError("a signal handler uses a tensor that the interrupted call is computing.",
                       "set a flag in the handler, and use the tensor after the call.");
    }
    if (owner == LiveGraph::Owner::another) continue;
    snapshot.describe();
    return is_all;
  }
}

}  // namespace

Claim::Claim(LiveGraph& graph, LiveGraph::Lock& lock)
    : graph_(graph), lock_(lock), number_(graph.start_claim()) {}

Claim::~Claim() {
  if (!lock_.owns_lock()) lock_.lock();
  for (Node* node : adopted_) graph_.drop_handle(node);
  graph_.end_claim(number_);
}

Node* Claim::adopt(Node* node) {
  node->claim = number_;
  graph_.note_seen(node);
  return adopted_.emplace_back(node);
}

void Claim::release(Node* node) {
  std::erase(adopted_, node);
  graph_.drop_handle(node);
}

bool Claim::run(const Choose& choose) {
  const Unobserved unobserved;  // The observer has seen these when they were deferred.
  const Workspace workspace;
  Snapshot& snapshot = *workspace;
  if (!lock_.owns_lock()) lock_.lock();
  const bool is_all = take_snapshot(snapshot, graph_, lock_, number_, choose);
  if (snapshot.wanted.empty()) return true;
  for (Node* node : snapshot.wanted) {
    adopted_.push_back(node);
    ++node->handles;
  }
  for (Node* node : snapshot.pending) {
    // One that reads nothing can be computed by any number of threads at once.
    if (std::ranges::any_of(node->operands, &Edge::source) || snapshot.graph[node->note].is_wanted)
      node->claim = number_;
    node->was_computed = true;
    if (node->recording == 0) graph_.note_seen(node);  // The end of a recording must find it.
  }
  const bool is_recorded = snapshot.wanted[0]->recording != 0;
  lock_.unlock();
  // Work that was asked for before a recording began is not part of the graph.
  std::optional<RecordingScope> paused;
  if (!is_recorded && is_recording()) paused.emplace(nullptr);
  Program::find(graph_.device, snapshot.graph)->run(graph_, snapshot, is_recorded);
  return is_all;
}

void run(LiveGraph& graph, const Choose& choose) {
  graph.device.require_usable();
  LiveGraph::Lock lock = graph.lock();
  while (!Claim(graph, lock).run(choose)) {
  }
}

std::string explain(LiveGraph& graph, const Choose& choose) {
  graph.device.require_usable();
  const Workspace workspace;
  Snapshot& snapshot = *workspace;
  {
    LiveGraph::Lock lock = graph.lock();
    take_snapshot(snapshot, graph, lock, 0, choose);
  }
  if (snapshot.wanted.empty()) return "";
  return to_string(Program::find(graph.device, snapshot.graph)->plan());
}

std::uint64_t recording_number(const DeviceState& device) {
  const Recording* recording = active_recording(device);
  return recording != nullptr ? recording->number : 0;
}

}  // namespace lanewise::detail::tensor
