#include "runtime/device_state.hpp"

#include <algorithm>
#include <cstdlib>

#include "core/float_mode.hpp"
#include "core/process.hpp"
#include "core/report.hpp"
#include "runtime/interruption.hpp"
#include "runtime/peers.hpp"

namespace lanewise::detail {

DeviceState::DeviceState(const Candidate& candidate)
    : info(candidate.info),
      backend(candidate.open()),
      pool(*this),
      loans(*this),
      code(*this),
      profile(info.name),
      generation_(fork_generation()) {
  backend->target.group_lanes = info.limits.group_lanes;
  backend->target.shared_bytes = info.limits.shared_bytes;
  default_stream_ = &streams.emplace_back(*this, 0);
  default_stream_->queue = backend->create_default_queue();
  if (backend->runs_on_host) pool.give_way_on_host();
}

DeviceState& DeviceState::open(const Candidate& candidate) {
  static auto& mutex = *new std::mutex;
  static auto& unfinished = *new std::vector<DeviceState*>;
  static auto& all = *new std::vector<DeviceState*>;  // Keeps leak checkers quiet.
  fail_at_exit_on_unheard_faults();
  const DefaultFloatMode mode;
  auto* device = new DeviceState(candidate);
  const std::lock_guard lock(mutex);
  unfinished.push_back(device);
  all.push_back(device);
  // Handlers run last to first, so this one runs before those of the driver just loaded.
  std::atexit([] {
    DeviceState* last = unfinished.back();
    unfinished.pop_back();
    last->finish_at_exit();
  });
  return *device;
}

bool DeviceState::is_forked() const { return fork_generation() != generation_; }

void DeviceState::require_usable() const {
  if (!is_forked()) return;
  throw DeviceError(
      fmt::format("{} was opened before this process was made by fork, and a child cannot use it.",
                  info.name),
      "fork before the first use of a device, or start the child with exec (\"spawn\").");
}

std::shared_ptr<StreamState> DeviceState::add_stream(std::unique_ptr<Queue> queue) {
  const std::lock_guard lock(mutex);
  const auto free =
      std::ranges::find_if(streams, [](const StreamState& slot) { return slot.queue == nullptr; });
  StreamState& stream = free != streams.end() ? *free : streams.emplace_back(*this, streams.size());
  stream.queue = std::move(queue);
  return {&stream, [](StreamState* done) { done->device.retire(*done); }};
}

void DeviceState::retire(StreamState& stream) noexcept {
  if (is_out_of_reach()) return;
  // A slot is free only once its work has ended. A driver that fails twice has lost the device.
  for (int tries = 0; tries < 2; ++tries) {
    try {
      finish(stream);
      return free_slot(stream);
    } catch (const std::exception& error) {
      if (tries == 1) warn(error.what());
    }
  }
}

void DeviceState::free_slot(StreamState& stream) {
  const std::lock_guard lock(mutex);
  stream.queue = nullptr;
}

void DeviceState::synchronize() {
  require_may_wait(*this);
  queue_results(*this);
  finish_replays(*this);
  finish_streams();
  loans.give_back();
  throw_thread_fault(true);
}

void DeviceState::finish_streams() {
  std::vector<std::pair<StreamState*, std::uint64_t>> reached;
  {
    const std::lock_guard lock(mutex);
    for (StreamState& stream : streams) reached.emplace_back(&stream, 0);
  }
  for (auto& [stream, position] : reached) {
    wait_interruptibly(*stream);
    position = finish(*stream);
  }
  for (const auto& [stream, position] : reached) collect(*stream, position);
}

void DeviceState::finish_at_exit() noexcept {
  if (is_forked()) return;
  try {
    finish_streams();
    const std::lock_guard lock(mutex);
    profile.flush();
  } catch (const std::exception& error) {
    warn(error.what());
  }
  has_exited_ = !backend->runs_on_host;
}

}  // namespace lanewise::detail
