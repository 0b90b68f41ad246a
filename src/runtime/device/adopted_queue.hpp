// A stream of the program's own, from `Stream::from_native`.
//
// The program may capture a graph from it at any time, and to wait for such a stream, or to record
// an event on it, would ruin the capture. So an event follows each piece of work, and while the
// capture lasts, waits go through that.
#pragma once

#include <optional>

#include "runtime/streams/stream_state.hpp"

namespace lanewise::detail {

std::unique_ptr<Queue> adopt_queue(DeviceState& device, std::unique_ptr<Queue> theirs);

/// Call it under the device's lock, after adding work to any stream.
void note_work_on(StreamState& stream);

/// The driver's handle, if it is an adopted stream from which a graph is being captured.
std::optional<void*> captured_handle(StreamState& stream);
/// The same for this thread's stream.
std::optional<void*> captured_handle(DeviceState& device);

}  // namespace lanewise::detail
