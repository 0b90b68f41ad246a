#include "runtime/streams/interruption.hpp"

#include <chrono>
#include <thread>
#include <utility>

namespace lanewise::detail {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds between_checks{25};
/// Short waits spin, as the drivers' own do. Long ones overshoot by at most a fifth of a percent.
constexpr std::chrono::milliseconds spinning_time{100};
constexpr std::chrono::microseconds nap{100};

/// Python's check may wait 5 ms for another thread, and here no work goes on meanwhile.
constexpr std::chrono::milliseconds between_checks_of_work{100};

thread_local InterruptionScope::Check thread_check = nullptr;
thread_local Clock::time_point unchecked_since;  // Zero until a scope's first point.

}  // namespace

InterruptionScope::InterruptionScope(Check check) : outer_(std::exchange(thread_check, check)) {
  unchecked_since = {};
}

InterruptionScope::~InterruptionScope() { thread_check = outer_; }

void wait_interruptibly(Fence& fence) {
  if (thread_check == nullptr) return;
  const Clock::time_point start = Clock::now();
  for (Clock::time_point checked = start; !fence.done();) {
    const Clock::time_point now = Clock::now();
    if (now - checked > between_checks) {
      thread_check();
      checked = now;
    }
    now - start < spinning_time ? std::this_thread::yield() : std::this_thread::sleep_for(nap);
  }
}

void wait_interruptibly(DeviceCore& device, StreamState& stream) {
  if (thread_check == nullptr || device.backend->runs_on_host) return;
  std::unique_lock lock(device.mutex);
  if (stream.queue == nullptr || stream.completed == stream.submitted) return;
  const std::unique_ptr<Fence> fence = stream.queue->signal(false);
  lock.unlock();
  wait_interruptibly(*fence);
}

void check_interruption() {
  if (thread_check == nullptr) return;
  const Clock::time_point now = Clock::now();
  if (unchecked_since == Clock::time_point()) unchecked_since = now;
  if (now - unchecked_since < between_checks_of_work) return;
  thread_check();
  unchecked_since = Clock::now();
}

}  // namespace lanewise::detail
