#include "lanewise/compute/stream.hpp"

#include "core/report.hpp"
#include "runtime/device/adopted_queue.hpp"
#include "runtime/device/backlog.hpp"
#include "runtime/work/event_state.hpp"
#include "runtime/work/graph_state.hpp"
#include "runtime/work/waits.hpp"

namespace lanewise {

using detail::EventState;
using detail::ThreadChoice;

namespace {

void queue_results_in(const std::shared_ptr<detail::StreamState>& stream) {
  const ThreadChoice choice(stream, true);
  detail::queue_results(stream->device);
}

}  // namespace

Event Event::record(const Device& device) {
  detail::require_may_wait(device.state());
  detail::queue_results(device.state());
  return Event(std::make_shared<EventState>(device.state(),
                                            ThreadChoice::hold_stream(device.state()), true));
}

bool Event::done() const { return state_->done(); }

void Event::synchronize() const {
  state_->wait();
  detail::throw_thread_fault(true);
}

double Event::seconds_since(const Event& earlier) const {
  return state_->seconds_since(*earlier.state_);
}

Stream::Stream(const Device& device) {
  device.state().require_usable();
  state_ = device.state().add_stream(device.state().create_queue());
}

Stream Stream::from_native(const Device& device, void* handle) {
  device.state().require_usable();
  std::unique_ptr<detail::Queue> queue = device.state().backend->wrap_queue(handle);
  if (queue == nullptr) {
    throw Unsupported(fmt::format("{} has no native streams.", device.name()),
                      "make one with lw::Stream(device).");
  }
  return Stream(device.state().add_stream(detail::adopt_queue(device.state(), std::move(queue))));
}

Device Stream::device() const { return Device(state_->device); }

void* Stream::native_handle() const { return state_->queue->native_handle(); }

Scope Stream::use() const {
  return Scope(ThreadChoice::lasting(std::make_shared<ThreadChoice>(state_, true)));
}

Scope Stream::use(detail::Unordered /*tag*/) const {
  return Scope(ThreadChoice::lasting(std::make_shared<ThreadChoice>(state_, false)));
}

void Stream::synchronize() const {
  detail::require_may_wait(state_->device);
  queue_results_in(state_);
  detail::finish_and_collect(*state_);
  detail::throw_thread_fault(true);
}

Event Stream::record() const {
  detail::require_may_wait(state_->device);
  queue_results_in(state_);
  return Event(std::make_shared<EventState>(state_->device, state_, true));
}

void Stream::wait(const Event& event) const { event.state_->hold_back(*state_); }

Graph::Graph(const Device& device, void (*call)(void*), void* function)
    : state_(std::make_shared<detail::GraphState>(device.state(), [&] {
        const Scope scope = device.use();
        call(function);
      })) {}

void Graph::launch() const { state_->launch(); }

}  // namespace lanewise
