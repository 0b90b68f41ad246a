// Host memory that knows which of its bytes have been written.
#pragma once

#include <cstring>

#include "backends/host/host_queue.hpp"

namespace lanewise::detail {

/// What fresh memory holds, so that a missing clear cannot pass for a zero.
inline constexpr int poison_byte = 0xa5;

struct TrackedMemory : HostMemory {
  TrackedMemory(std::size_t size, bool is_pinned)
      : HostMemory(size), written(size), pinned(is_pinned) {}

  void forget_contents() override {
    std::memset(host, poison_byte, bytes);
    std::memset(written.host, pinned ? 1 : 0, bytes);  // The host writes pinned memory unseen.
  }

  HostMemory written;
  bool pinned;
};

inline std::byte* written_flags(Place place) {
  return static_cast<TrackedMemory*>(place.memory)->written.host + place.offset;
}

}  // namespace lanewise::detail
