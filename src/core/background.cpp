#include "core/background.hpp"

#include <atomic>
#include <cstdlib>
#include <system_error>
#include <thread>

#include "core/host_memory.hpp"
#include "core/system.hpp"

namespace lanewise::detail {
namespace {

std::atomic<bool> is_busy = false;

void take_turn() {
  while (is_busy.exchange(true)) is_busy.wait(true);
}

void end_turn() {
  is_busy = false;
  is_busy.notify_all();
}

/// A compiler makes static objects as it goes, which `exit` destroys before it runs any handler of
/// ours. The one thing that it does earlier is to destroy its thread's `thread_local` objects, and
/// that thread is nearly always the one that loaded the library.
struct Watch {
  ~Watch() { wait_for_background(); }
};
[[maybe_unused]] const bool loader_is_watched = [] {
  thread_local const Watch watch;
  return true;
}();

}  // namespace

bool is_background_busy() { return is_busy; }

bool start_in_background(std::function<void()> work) {
  [[maybe_unused]] static const bool is_hooked =
      os::at_fork(take_turn, end_turn, end_turn) && std::atexit(wait_for_background) == 0;
  if (!host_has_room_for_threads(1) || is_busy.exchange(true)) return false;
  try {
    std::thread([own = std::move(work)]() mutable {
      own();
      own = nullptr;
      end_turn();
    }).detach();
  } catch (const std::system_error&) {
    end_turn();
    return false;
  }
  return true;
}

void wait_for_background() { is_busy.wait(true); }

}  // namespace lanewise::detail
