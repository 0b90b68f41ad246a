#include "runtime/device/peers.hpp"

#include <algorithm>
#include <utility>

#include "core/report.hpp"
#include "runtime/device/adopted_queue.hpp"

namespace lanewise::detail {
namespace {

/// CUDA and HIP give this handle to the default stream.
constexpr std::uintptr_t legacy_stream = 1;

}  // namespace

void Peer::Streams::add(void* stream) {
  if (reinterpret_cast<std::uintptr_t>(stream) == legacy_stream) stream = nullptr;
  if (std::ranges::count(all(), stream) != 0) return;
  if (count_ == std::size(handles_)) {
    throw Unsupported(
        fmt::format("one piece of work uses arrays on more than {} streams of other libraries.",
                    count_),
        "give those libraries one stream.");
  }
  handles_[count_++] = stream;
}

bool has_peers(std::span<const Touch> touches) { return std::ranges::any_of(touches, peer_of); }

Peer::Streams peer_streams(DeviceState& device, std::span<const Touch> touches) {
  Peer::Streams streams;
  if (device.backend->runs_on_host) return streams;
  if (const std::optional<void*> own = captured_handle(device)) streams.add(*own);
  const Peer* last = nullptr;
  for (const Touch& touch : touches) {
    Peer* const peer = peer_of(touch);
    if (peer != nullptr && std::exchange(last, peer) != peer) peer->add_streams(device, streams);
  }
  return streams;
}

void note_writes(std::span<const Touch> touches) {
  for (const Touch& touch : touches) {
    if (Peer* peer = peer_of(touch); peer != nullptr && touch.writes) peer->note_write();
  }
}

std::optional<void*> capturing_stream(const DeviceState& device, const Peer::Streams& streams) {
  for (void* const stream : streams.all()) {
    if (stream != nullptr && device.backend->capture_on(stream) != 0) return stream;
  }
  return std::nullopt;
}

void finish_replays(DeviceState& device) {
  std::unique_lock lock(device.mutex);
  const auto samples = device.faults.sample_captures();
  lock.unlock();
  for (const std::shared_ptr<const RecordedWork>& work : samples) {
    const Peer::Streams streams = peer_streams(device, work->touches);
    if (capturing_stream(device, streams)) continue;
    for (void* const stream : streams.all()) device.backend->wrap_queue(stream)->finish();
  }
}

}  // namespace lanewise::detail
