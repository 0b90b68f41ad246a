#include "runtime/device/adopted_queue.hpp"

#include <typeinfo>

#include "runtime/device/device_state.hpp"
#include "runtime/device/scopes.hpp"

namespace lanewise::detail {
namespace {

class AdoptedQueue final : public Queue {
 public:
  AdoptedQueue(DeviceState& device, std::unique_ptr<Queue> theirs)
      : backend_(*device.backend),
        theirs_(std::move(theirs)),
        own_(device.create_queue()),
        end_(own_->signal(false)) {}

  void note_work() { theirs_->signal_again(*end_); }
  bool is_captured() {
    return native_handle() != nullptr && backend_.capture_on(native_handle()) != 0;
  }

  void launch(Code& code, const Dispatch& dispatch) override { theirs_->launch(code, dispatch); }
  void launch_cuda(Code& code, const std::uint32_t* grid, void** values) override {
    theirs_->launch_cuda(code, grid, values);
  }
  void zero(Place target, std::size_t bytes) override { theirs_->zero(target, bytes); }
  void copy(Place target, Place source, std::size_t bytes) override {
    theirs_->copy(target, source, bytes);
  }
  void upload(Place target, const void* source, std::size_t bytes) override {
    theirs_->upload(target, source, bytes);
  }
  void download(void* target, Place source, std::size_t bytes) override {
    theirs_->download(target, source, bytes);
  }
  void replay(Capture& capture) override { theirs_->replay(capture); }

  // Outside a capture, these also cover the program's own work.
  std::unique_ptr<Fence> signal(bool timed) override {
    if (!is_captured()) return theirs_->signal(timed);
    own_->wait(*end_);
    return own_->signal(timed);
  }
  void finish() override { is_captured() ? end_->wait() : theirs_->finish(); }

  void signal_again(Fence& fence) override { theirs_->signal_again(fence); }
  void wait(Fence& fence) override { theirs_->wait(fence); }
  void* native_handle() override { return theirs_->native_handle(); }

 private:
  Backend& backend_;
  std::unique_ptr<Queue> theirs_;
  std::unique_ptr<Queue> own_;
  std::unique_ptr<Fence> end_;
};

AdoptedQueue* adopted_queue(StreamState& stream) {
  if (&stream == &stream.device.default_stream()) return nullptr;
  Queue& queue = *stream.queue;
  return typeid(queue) == typeid(AdoptedQueue) ? static_cast<AdoptedQueue*>(&queue) : nullptr;
}

}  // namespace

std::unique_ptr<Queue> adopt_queue(DeviceState& device, std::unique_ptr<Queue> theirs) {
  return std::make_unique<AdoptedQueue>(device, std::move(theirs));
}

void note_work_on(StreamState& stream) {
  if (AdoptedQueue* const queue = adopted_queue(stream)) queue->note_work();
}

std::optional<void*> captured_handle(StreamState& stream) {
  AdoptedQueue* const queue = adopted_queue(stream);
  if (queue == nullptr || !queue->is_captured()) return std::nullopt;
  return queue->native_handle();
}

std::optional<void*> captured_handle(DeviceState& device) {
  if (device.backend->runs_on_host) return std::nullopt;
  return captured_handle(ThreadChoice::route(device).stream);
}

}  // namespace lanewise::detail
