#include "runtime/scopes.hpp"

#include <utility>

#include "runtime/device_state.hpp"

namespace lanewise::detail {
namespace {

// A plain pointer, so that it can still be used while the thread's other objects are destroyed.
thread_local ThreadChoice* innermost_choice = nullptr;

}  // namespace

ThreadChoice::ThreadChoice(DeviceState& default_device)
    : device_(&default_device), outer_(std::exchange(innermost_choice, this)) {}

ThreadChoice::ThreadChoice(std::shared_ptr<StreamState> stream, bool ordered)
    : device_(&stream->device),
      stream_(std::move(stream)),
      ordered_(ordered),
      outer_(std::exchange(innermost_choice, this)) {}

ThreadChoice::~ThreadChoice() {
  ThreadChoice** link = &innermost_choice;
  while (*link != nullptr && *link != this) link = &(*link)->outer_;
  if (*link == this) *link = outer_;
}

const ThreadChoice* ThreadChoice::find_stream(const DeviceState& device) {
  const ThreadChoice* choice = innermost_choice;
  while (choice != nullptr && (choice->device_ != &device || choice->stream_ == nullptr))
    choice = choice->outer_;
  return choice;
}

ThreadChoice::Route ThreadChoice::route(DeviceState& device) {
  const ThreadChoice* choice = find_stream(device);
  return choice != nullptr ? Route{*choice->stream_, choice->ordered_}
                           : Route{device.default_stream(), true};
}

std::shared_ptr<StreamState> ThreadChoice::hold_stream(DeviceState& device) {
  const ThreadChoice* choice = find_stream(device);
  return choice != nullptr ? choice->stream_ : nullptr;
}

DeviceState* ThreadChoice::default_device() {
  const ThreadChoice* choice = innermost_choice;
  while (choice != nullptr && choice->stream_ != nullptr) choice = choice->outer_;
  return choice != nullptr ? choice->device_ : nullptr;
}

}  // namespace lanewise::detail
