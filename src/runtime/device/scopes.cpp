#include "runtime/device/scopes.hpp"

#include <utility>
#include <vector>

#include "core/process.hpp"

namespace lanewise::detail {
namespace {

// A plain pointer, so that it can still be used while the thread's other objects are destroyed.
thread_local ThreadChoice* innermost_choice = nullptr;
thread_local bool thread_is_ending = false;

}  // namespace

/// Only its own thread can unlink a choice, so that thread keeps it alive until it has.
struct ThreadChoice::Held {
  /// Null once the thread's objects are being destroyed.
  static Held* of_thread() {
    if (thread_is_ending) return nullptr;
    thread_local Held held;
    return &held;
  }

  Held() = default;
  Held(const Held&) = delete;
  Held& operator=(const Held&) = delete;
  ~Held() {
    thread_is_ending = true;
    for (const std::shared_ptr<ThreadChoice>& choice : choices) choice->unlink();
  }

  void drop_ended() {
    std::erase_if(choices, [](const std::shared_ptr<ThreadChoice>& choice) {
      if (!choice->ended_) return false;
      choice->unlink();
      return true;
    });
  }

  std::vector<std::shared_ptr<ThreadChoice>> choices;
};

std::shared_ptr<void> ThreadChoice::lasting(std::shared_ptr<ThreadChoice> choice) {
  if (Held* held = Held::of_thread()) held->choices.push_back(choice);
  return {nullptr, [choice = std::move(choice)](void*) {
            choice->ended_ = true;
            if (Held* held = Held::of_thread()) held->drop_ended();
          }};
}

ThreadChoice::ThreadChoice(DeviceState& default_device)
    : device_(&default_device), outer_(std::exchange(innermost_choice, this)) {}

ThreadChoice::ThreadChoice(std::shared_ptr<StreamState> stream, bool ordered)
    : device_(&stream->device),
      stream_(std::move(stream)),
      ordered_(ordered),
      outer_(std::exchange(innermost_choice, this)) {}

ThreadChoice::ThreadChoice(Reproducible reproducible)
    : reproducible_(reproducible), outer_(std::exchange(innermost_choice, this)) {}

ThreadChoice::~ThreadChoice() { unlink(); }

void ThreadChoice::unlink() {
  ThreadChoice** link = &innermost_choice;
  while (*link != nullptr && *link != this) link = &(*link)->outer_;
  if (*link == this) *link = outer_;
}

const ThreadChoice* ThreadChoice::find_stream(const DeviceState& device) {
  const ThreadChoice* choice = innermost_choice;
  while (choice != nullptr &&
         (choice->device_ != &device || choice->stream_ == nullptr || choice->ended_))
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
  while (choice != nullptr &&
         (choice->device_ == nullptr || choice->stream_ != nullptr || choice->ended_))
    choice = choice->outer_;
  return choice != nullptr ? choice->device_ : nullptr;
}

bool ThreadChoice::is_reproducible() {
  static const bool by_default = environment_integer("LANEWISE_REPRODUCIBLE", 0) != 0;
  const ThreadChoice* choice = innermost_choice;
  while (choice != nullptr && (choice->device_ != nullptr || choice->ended_))
    choice = choice->outer_;
  return choice != nullptr ? choice->reproducible_ == Reproducible::yes : by_default;
}

bool needs_same_bits(const DeviceState& device) {
  return ThreadChoice::is_reproducible() && !device.backend->target.flushes_subnormals;
}

}  // namespace lanewise::detail
