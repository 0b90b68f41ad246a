// The waits that a user asks for, and the faults that they bring. These take the device's lock.
#pragma once

#include "runtime/device/device_state.hpp"

namespace lanewise::detail {

/// Throws if this thread is recording a graph on the device, or is in a forked child.
void require_may_wait(DeviceState& device);
/// Waits for a stream's work so far, in a way that can be interrupted, and collects.
void finish_and_collect(StreamState& stream);
/// Waits for every stream, prints what kernels printed, and throws a fault of this thread's.
void synchronize(DeviceState& device);

/// Before a user's launch: throws a fault of this thread's that has arrived.
void throw_arrived_fault(DeviceState& device);
/// After a wait for an array: throws its fault, or else this thread's.
void throw_read_fault(Allocation& array);

}  // namespace lanewise::detail
