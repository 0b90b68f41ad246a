#include "backends/cuda/executable.hpp"

#include <algorithm>
#include <atomic>
#include <mutex>

namespace lanewise::detail::cuda {
namespace {

/// A program that never waits is made to, once it has dropped this many.
constexpr std::size_t most_dropped = 256;

struct Dropped {
  const Context* context;
  Handle stream, graph;
};

std::atomic<bool> has_dropped = false;

/// Calls `change(list)` under a lock, and then destroys the graphs from the position that it gives.
template <class Change>
void update_dropped(const Change& change) {
  static auto& mutex = *new std::mutex;
  static auto& list = *new std::vector<Dropped>;
  std::unique_lock lock(mutex);
  const auto first = change(list);
  const std::vector<Dropped> ended(first, list.end());
  list.erase(first, list.end());
  has_dropped = !list.empty();
  lock.unlock();
  for (const Dropped& each : ended) Unhindered(*each.context)->graph_exec_destroy(each.graph);
}

}  // namespace

Executable::~Executable() {
  if (!has_loop_) {
    Current(context_)->graph_exec_destroy(handle_);
    return;
  }
  update_dropped([&](std::vector<Dropped>& list) {
    list.push_back({&context_, stream_, handle_});
    return list.size() < most_dropped ? list.end() : list.begin();
  });
}

void Executable::launch(Handle stream) {
  context_.driver.check(Current(context_)->graph_launch(handle_, stream), "launch a graph");
  stream_ = stream;
}

void Executable::collect(const Context& context, Handle stream) {
  if (!has_dropped) return;
  update_dropped([&](std::vector<Dropped>& list) {
    return std::partition(list.begin(), list.end(), [&](const Dropped& each) {
      return each.context != &context || each.stream != stream;
    });
  });
}

}  // namespace lanewise::detail::cuda
