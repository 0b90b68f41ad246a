#include "runtime/work/event_state.hpp"

#include "core/report.hpp"
#include "runtime/device/device_state.hpp"
#include "runtime/streams/interruption.hpp"
#include "runtime/work/waits.hpp"

namespace lanewise::detail {
namespace {

void require_same_device(const DeviceState& a, const DeviceState& b) {
  if (&a == &b) return;
  throw ValueError(fmt::format("an event of {} is used with {}.", a.info.name, b.info.name),
                   "use events within one device.");
}

}  // namespace

EventState::EventState(DeviceState& device, std::shared_ptr<StreamState> stream, bool timed)
    : owner_(std::move(stream)), stream_(owner_ != nullptr ? *owner_ : device.default_stream()) {
  require_may_wait(device);
  fence_ = device.pool.with_room([&] {
    const std::lock_guard lock(device.mutex);
    position_ = stream_.submitted;
    return stream_.queue->signal(timed);
  });
}

EventState::~EventState() {
  if (!stream_.device.is_out_of_reach()) return;
  [[maybe_unused]] const Fence* const left_alone = fence_.release();
}

bool EventState::done() {
  stream_.device.require_usable();
  return fence_->done();
}

void EventState::wait() {
  require_may_wait(stream_.device);
  wait_interruptibly(*fence_);
  fence_->wait();
  collect(stream_, position_);
}

double EventState::seconds_since(EventState& earlier) {
  require_same_device(earlier.stream_.device, stream_.device);
  earlier.wait();
  wait();
  throw_thread_fault();
  return fence_->seconds_since(*earlier.fence_);
}

void EventState::hold_back(StreamState& other) {
  require_same_device(stream_.device, other.device);
  require_may_wait(other.device);
  const std::lock_guard lock(other.device.mutex);
  ++other.submitted;
  other.queue->wait(*fence_);
}

}  // namespace lanewise::detail
