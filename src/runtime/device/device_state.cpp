#include "runtime/device/device_state.hpp"

#include <algorithm>
#include <cstdlib>

#include "core/float_mode.hpp"
#include "core/report.hpp"
#include "runtime/streams/interruption.hpp"

namespace lanewise::detail {

DeviceState::DeviceState(const Candidate& candidate) : DeviceCore(candidate) {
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
      finish(*this, stream);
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

void DeviceState::finish_streams() {
  std::vector<std::pair<StreamState*, std::uint64_t>> reached;
  {
    const std::lock_guard lock(mutex);
    for (StreamState& stream : streams) reached.emplace_back(&stream, 0);
  }
  for (auto& [stream, position] : reached) {
    wait_interruptibly(*this, *stream);
    position = finish(*this, *stream);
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

ArrayRef allocate_array(DeviceState& device, const ElementType& element, const Shape& shape,
                        MemoryKind kind) {
  std::int64_t bytes = 0;
  if (__builtin_mul_overflow(shape.size(), element.size, &bytes)) {
    throw OutOfMemory(fmt::format("an array of {} with shape {} takes more than 2^63 - 1 bytes.",
                                  element.name, to_string(shape)),
                      "use smaller sizes.");
  }
  return {
      std::make_shared<Allocation>(device, device.pool, device.pool.acquire(bytes, kind), bytes),
      &element, Layout::contiguous(shape)};
}

void collect(StreamState& stream, std::uint64_t position) {
  std::vector<std::shared_ptr<const RecordedWork>> ended;  // They are freed after the lock.
  const std::lock_guard lock(stream.device.mutex);
  stream.completed = std::max(stream.completed, position);
  stream.device.faults.collect();
  ended = stream.device.faults.take_ended_captures();
}

}  // namespace lanewise::detail
