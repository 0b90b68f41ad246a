// A point in a stream that the host or another stream can wait for.
#pragma once

#include "runtime/streams/stream_state.hpp"

namespace lanewise::detail {

class EventState {
 public:
  /// Marks the end of the work so far in `stream`, or if that is empty, in the default stream.
  EventState(DeviceState& device, std::shared_ptr<StreamState> stream, bool timed);
  ~EventState();
  EventState(const EventState&) = delete;
  EventState& operator=(const EventState&) = delete;

  bool done();
  /// Waits, and collects.
  void wait();
  double seconds_since(EventState& earlier);
  /// Makes the later work of `other` wait.
  void hold_back(StreamState& other);

 private:
  std::shared_ptr<StreamState> owner_;
  StreamState& stream_;
  std::uint64_t position_;
  std::unique_ptr<Fence> fence_;
};

}  // namespace lanewise::detail
