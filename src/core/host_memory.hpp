// Taking the host's memory without being killed for it.
//
// Under a cgroup's limit an allocation succeeds, and the process is killed when it touches too
// much. Under `ulimit -v` an allocation fails, and if that one is a compiler's or OpenBLAS's, the
// process aborts or hangs. So large needs ask first, and leave a margin for the small ones.
#pragma once

#include <cstddef>
#include <functional>
#include <new>

#include "lanewise/core/host_vector.hpp"

namespace lanewise::detail {

/// Whether `bytes` more can be mapped and touched, if need be after the pools have been emptied.
bool host_has_room(std::size_t bytes);
/// The same for memory that will be left mostly untouched, of which cgroups know nothing.
bool host_can_map(std::size_t bytes);
/// Whether threads that the work can do without would leave the margin to those that it needs.
bool host_has_room_for_threads(std::size_t count);

/// Has `free_spare` called whenever room is short, on any thread and under any of the runtime's
/// locks. It is kept until the process ends.
void on_host_shortage(std::function<void()> free_spare);

/// Memory for an array, aligned to at least 64 bytes, or null if there is no room.
std::byte* allocate_on_host(std::size_t bytes);
void free_on_host(std::byte* start, std::size_t bytes);

/// Calls `work`, and turns its `std::bad_alloc` into `OutOfMemory`.
template <class Work>
decltype(auto) reporting_host_shortage(const Work& work) {
  try {
    return work();
  } catch (const std::bad_alloc&) {
    refuse_host_memory(0);
  }
}

}  // namespace lanewise::detail
