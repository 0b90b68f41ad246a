#include "backends/webgpu/before_exit.hpp"

#include <atomic>

#include "core/process.hpp"

namespace lanewise::detail::webgpu {
namespace {

/// A list that needs no lock, which a forked child might find held.
struct Entry {
  Timeline& timeline;
  int generation;
  const Entry* next;
};

std::atomic<const Entry*> newest = nullptr;

struct Watch {
  ~Watch() {
    for (const Entry* entry = newest; entry != nullptr; entry = entry->next) {
      if (entry->generation != fork_generation()) continue;
      std::unique_lock lock(entry->timeline.mutex);
      try {
        entry->timeline.wait(entry->timeline.latest(), lock);
      } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the next wait throws too.
      }
    }
  }
};

// The thread that loads the library is nearly always the one that calls `exit`.
[[maybe_unused]] const bool loader_is_watched = (watch_this_thread(), true);

}  // namespace

void finish_before_exit(Timeline& timeline) {
  auto* const entry = new Entry{timeline, fork_generation(), newest};
  while (!newest.compare_exchange_weak(entry->next, entry)) continue;
}

void watch_this_thread() { thread_local const Watch watch; }

}  // namespace lanewise::detail::webgpu
