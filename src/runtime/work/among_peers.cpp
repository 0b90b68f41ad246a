#include "runtime/work/among_peers.hpp"

#include <algorithm>
#include <utility>

#include "core/report.hpp"
#include "runtime/device/backlog.hpp"
#include "runtime/device/peers.hpp"

namespace lanewise::detail {
namespace {

/// CUDA and HIP give this handle to each thread's own stream, and the lower ones to the default.
constexpr std::uintptr_t per_thread_stream = 2;
constexpr std::size_t most_guests = 128;

/// Another library's stream, which that library may destroy whenever no launch is adding to it. So
/// an event follows each piece of work, and all waits go through that.
class GuestQueue : public Queue {
 public:
  GuestQueue(std::unique_ptr<Queue> theirs, std::unique_ptr<Queue> own)
      : theirs_(std::move(theirs)), own_(std::move(own)), end_(own_->signal(false)) {}

  void launch(Code& code, const Dispatch& dispatch) override {
    theirs_->launch(code, dispatch);
    theirs_->signal_again(*end_);
  }
  void launch_foreign(Code& code, const ForeignDispatch& dispatch) override {
    theirs_->launch_foreign(code, dispatch);
    theirs_->signal_again(*end_);
  }
  void zero(Place target, std::size_t bytes) override {
    theirs_->zero(target, bytes);
    theirs_->signal_again(*end_);
  }
  void copy(Place target, Place source, std::size_t bytes) override {
    theirs_->copy(target, source, bytes);
    theirs_->signal_again(*end_);
  }
  void replay(Capture& capture) override {
    theirs_->replay(capture);
    theirs_->signal_again(*end_);
  }
  void upload(Place /*target*/, const void* /*source*/, std::size_t /*bytes*/) override {
    internal_error("an upload reached another library's stream");
  }
  void download(void* /*target*/, Place /*source*/, std::size_t /*bytes*/) override {
    internal_error("a download reached another library's stream");
  }
  std::unique_ptr<Fence> signal(bool timed) override {
    own_->wait(*end_);
    return own_->signal(timed);
  }
  void wait(Fence& fence) override { theirs_->wait(fence); }
  void finish() override { end_->wait(); }
  void* native_handle() override { return theirs_->native_handle(); }

 private:
  std::unique_ptr<Queue> theirs_;
  std::unique_ptr<Queue> own_;
  std::unique_ptr<Fence> end_;
};

/// Null if there are too many.
std::shared_ptr<StreamState> guest_stream(DeviceState& device, void* handle) {
  {
    const std::lock_guard lock(device.mutex);
    if (const auto found = device.guests.find(handle); found != device.guests.end())
      return found->second;
    if (device.guests.size() >= most_guests) return nullptr;
  }
  const std::shared_ptr<StreamState> added = device.add_stream(
      std::make_unique<GuestQueue>(device.backend->wrap_queue(handle), device.create_queue()));
  const std::lock_guard lock(device.mutex);
  return device.guests.try_emplace(handle, added).first->second;
}

}  // namespace

void join_capture(void* stream, const std::shared_ptr<const Recording>& work) {
  DeviceState& device = work->device;
  if (work->steps.empty()) return;
  const auto shared = std::ranges::find_if(work->touches, peer_of);
  Peer* const peer = shared != work->touches.end() ? &peer_of(*shared)->lasting() : nullptr;
  note_writes(work->touches);
  // The graph runs unseen, so its arrays are shared from now on. It cannot wait for other streams.
  for (const Touch& touch : work->touches) {
    Allocation& allocation = **touch.allocation;
    if (touch.reads) require_written(allocation);
    allocation.is_shared = true;
    before_write(allocation);
    wait_until_idle(device, *allocation.block);
  }
  for (const Touch& touch : work->touches) {
    Peer* none = nullptr;
    (*touch.allocation)->peer.compare_exchange_strong(none, peer);
    (*touch.allocation)->awaits_graph = false;
  }
  const std::unique_ptr<Queue> queue = device.backend->wrap_queue(stream);
  const std::lock_guard lock(device.mutex);
  device.faults.note_captured(device.backend->capture_on(stream), stream, work);
  work->run_steps(*queue);
}

void launch_among_peers(DeviceState& device, std::span<const Touch> touches,
                        const std::function<void()>& launch) {
  if (active_recording(device) != nullptr) return launch();
  const Peer::Streams streams = peer_streams(device, touches);
  if (const std::optional<void*> stream = capturing_stream(device, streams)) {
    const auto work = std::make_shared<Recording>(device);
    {
      const std::lock_guard lock(device.mutex);
      work->fault_queue =
          device.faults.fault_queue_for_capture(device.backend->capture_on(*stream), *stream);
    }
    {
      const RecordingScope scope(work.get());
      launch();
    }
    work->seal();
    return join_capture(*stream, work);
  }
  const bool can_visit = streams.all().size() == 1 &&
                         reinterpret_cast<std::uintptr_t>(streams.all()[0]) > per_thread_stream &&
                         &ThreadChoice::route(device).stream == &device.default_stream();
  std::shared_ptr<StreamState> guest = can_visit ? guest_stream(device, streams.all()[0]) : nullptr;
  if (guest == nullptr) return launch();
  // First, because the work that this starts is no part of the launch.
  for (const Touch& touch : touches) {
    if (touch.writes) before_write(**touch.allocation);
  }
  const ThreadChoice choice(std::move(guest), true);
  launch();
}

}  // namespace lanewise::detail
