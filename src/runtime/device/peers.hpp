// Keeps order with the other libraries that reach an allocation, such as PyTorch.
//
// Any work on such memory follows the library's current stream, which then waits for it.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "runtime/device/scopes.hpp"

namespace lanewise::detail {

/// Its calls may take Python's lock, so they are never made under the device's.
class Peer {
 public:
  /// The drivers' handles, without repeats. Null is the driver's default stream.
  class Streams {
   public:
    LANEWISE_EXPORT void add(void* stream);
    std::span<void* const> all() const { return {handles_, count_}; }

   private:
    void* handles_[4] = {};  // A library has one at a time.
    std::size_t count_ = 0;
  };

  Peer() = default;
  virtual ~Peer() = default;
  Peer(const Peer&) = delete;
  Peer& operator=(const Peer&) = delete;

  /// Adds the streams to which this thread's work in those libraries now goes.
  virtual void add_streams(DeviceState& device, Streams& streams) = 0;
  /// The memory is about to be written.
  virtual void note_write() {}
  /// One that lasts for good, for other memory that these libraries' graphs go on to use.
  virtual Peer& lasting() { return *this; }
};

inline Peer* peer_of(const Touch& touch) {
  return (*touch.allocation)->peer.load(std::memory_order_acquire);
}

bool has_peers(std::span<const Touch> touches);
Peer::Streams peer_streams(DeviceState& device, std::span<const Touch> touches);
void note_writes(std::span<const Touch> touches);

/// The one among them from which a graph is being captured.
std::optional<void*> capturing_stream(const DeviceState& device, const Peer::Streams& streams);
/// Waits for the current streams of the libraries whose graphs hold such work, since they replay
/// it.
void finish_replays(DeviceState& device);

}  // namespace lanewise::detail
